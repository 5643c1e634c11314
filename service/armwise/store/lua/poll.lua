-- Tells a worker what has changed, and hands it what there is to fold unless another holds the lease.
-- The lease only saves double work: swap.lua is what makes each event count once.
local LOG, STATE = KEYS[2], KEYS[3]
local meta = read_meta(
  'version', 'token', 'clock', 'window', 'closed', 'head', 'pressing', 'folded', 'settled', 'trimmed',
  'changed', 'lessee', 'leased_until', 'expired', 'unknown')
if not meta.version then return false end

local wall = wall_clock()
local now = math.max(wall, meta.clock)
local closed = closed_at(meta, now)
local fresh, due = {{}, meta.folded, 0, 0}, {{}, meta.settled, 0, 0}
local oldest = 0
if meta.head > meta.folded then
  oldest = tick_of(redis.call('XRANGE', LOG, digits(meta.folded + 1), '+', 'COUNT', 1)[1])
end

-- A lease that reaches far ahead was given by a clock that has since been set back.
local free = meta.lessee == args.worker or meta.leased_until < wall or meta.leased_until > wall + 60e6
local granted = {always = true, if_free = free, if_pressing = free and meta.pressing > meta.folded}
if granted[args.claim] then
  fresh = read_log(LOG, meta.folded, meta.head, args.budget)
  -- A decision settles only once all of its rewards have been folded.
  local up_to = closed
  if fresh[4] == 1 then
    up_to = fresh[2] > meta.changed and math.min(closed, fresh[2] - meta.window) or 0
  end
  due = read_log(LOG, meta.settled, math.min(up_to, meta.head), args.budget / 2, 'd')
  if fresh[3] + due[3] > 0 then
    write_even_if_full()
    redis.call('HSET', META, 'clock', digits(now), 'closed', digits(closed),
      'lessee', args.worker, 'leased_until', digits(wall + args.lease))
  end
end

local state = meta.token ~= args.token and (redis.call('GET', STATE) or '')
return {meta.version, meta.token, state, now, closed, meta.head, oldest, meta.trimmed,
  meta.expired, meta.unknown, fresh, due}
