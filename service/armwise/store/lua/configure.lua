-- Creates an experiment, or changes its settings or its pin, if nobody else has in the meantime.
-- ARGV: the pin or '', and with new settings: those, their meaning, and that joined with the earlier ones'.
local HISTORY = KEYS[2]
local meta = read_meta('version', 'clock', 'window', 'closed', 'head', 'deleted')

if meta.version == args.version then return 'ok' end
if meta.deleted or (meta.version or '') ~= args.previous then return 'stale' end
if args.needs_empty and meta.head > 0 then return 'in_use' end

local now = next_tick(meta)
if meta.version then
  -- A pin must work on a full store. What the old window has closed stays closed.
  write_even_if_full()
  redis.call('HSET', META, 'closed', digits(closed_at(meta, now)))
else
  redis.call('HSET', META, 'secret', args.secret, 'token', args.version, 'created', digits(now))
end
redis.call('HSET', META, 'version', args.version, 'clock', digits(now), 'changed', digits(now), 'pin', ARGV[2])
if ARGV[3] then
  local revision = redis.call('RPUSH', HISTORY, digits(now) .. ' ' .. ARGV[3])
  redis.call('HSET', META, 'revision', revision, 'settings', ARGV[3], 'window', digits(args.window))
  -- While there are no data, earlier revisions bind nothing.
  redis.call('HSET', META, 'meaning', meta.head == 0 and ARGV[4] or ARGV[5])
end
return 'ok'
