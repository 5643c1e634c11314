-- Drops settled entries from the log, and those of the companion keys in KEYS that nothing needs any more.
-- Returns more such keys, for the next call.
local LOG, WRITERS, COMPANIONS = KEYS[2], KEYS[3], KEYS[4]
local meta = read_meta('secret', 'settled', 'trimmed', 'dropped')
if meta.secret ~= args.secret or args.up_to > meta.settled then return {} end

redis.call('XTRIM', LOG, 'MINID', digits(args.up_to + 1))
for i = 5, #KEYS do
  local needed_until = tonumber(redis.call('ZSCORE', COMPANIONS, KEYS[i]) or '')
  if needed_until and needed_until <= args.up_to then
    redis.call('UNLINK', KEYS[i])
    redis.call('ZREM', COMPANIONS, KEYS[i])
    local writer = string.match(KEYS[i], ':catalog:(%d+)$')
    if writer then redis.call('HDEL', WRITERS, writer) end
  end
end

write_even_if_full()
redis.call('HSET', META, 'dropped', digits(math.max(meta.dropped, args.last_decision)),
  'trimmed', digits(math.max(meta.trimmed, args.up_to)))
return redis.call('ZRANGEBYSCORE', COMPANIONS, '-inf', digits(args.up_to), 'LIMIT', 0, 500)
