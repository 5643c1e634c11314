-- Checks each reward's window, marks it on its decision so that it counts once, and appends them to the log.
-- ARGV[2] is the log entry's payload. Returns 'stale', or a letter for each reward:
-- accepted, duplicate, conflict, expired or unknown.
local LOG, WRITERS = KEYS[2], KEYS[3]
local meta = read_meta('version', 'clock', 'window', 'closed')
if args.version ~= '' and meta.version ~= args.version then return 'stale' end
if not meta.version then return string.rep('u', #args.marks) end
if #args.marks == 0 then return '' end

local call = redis.call
local now = next_tick(meta)
local closed = closed_at(meta, now)
-- Always a write, so that a WAIT after a duplicate covers the try that came before it.
call('HSET', META, 'clock', digits(now))

-- A writer never goes on after a gap, so one number tells which of its decisions this store has.
local written = setmetatable({}, {__index = function(known, writer)
  known[writer] = tonumber(string.match(call('HGET', WRITERS, digits(writer)) or '0', '%d+'))
  return known[writer]
end})

local function mark_once(key, field, value)
  if call('HSETNX', key, field, value) == 1 then return 'a' end
  if value == '0' or call('HGET', key, field) ~= '0' then return 'd' end
  call('HSET', key, field, value)
  return 'a'
end

local totals_before = {}
local function add_up(key, field, value, receipt)
  local found = call('HMGET', key, receipt, field)
  if found[1] then return found[1] == value and 'd' or 'c' end
  local total, count = string.match(found[2] or '0 0', '(%S+) (%d+)')
  local sum = string.format('%.17g %d', tonumber(total) + tonumber(value), tonumber(count) + 1)
  call('HSET', key, receipt, value, field, sum)
  totals_before[#totals_before + 1] = total
  return 'a'
end

local outcomes, counts = {}, {a = 0, d = 0, c = 0, e = 0, u = 0}
for i, mark in ipairs(args.marks) do
  local key, field, value, receipt, tick, writer, number = unpack(mark)
  local outcome
  if tick <= closed then outcome = 'e'
  elseif number >= written[writer] then outcome = 'u'
  elseif receipt == '' then outcome = mark_once(KEYS[key], field, value)
  else outcome = add_up(KEYS[key], field, value, receipt) end
  outcomes[i] = outcome
  -- A journey's step that comes too late is not a refused reward.
  if outcome == 'a' or string.sub(field, -1) ~= '>' then counts[outcome] = counts[outcome] + 1 end
end
outcomes = table.concat(outcomes)

if counts.a > 0 then
  call('XADD', LOG, digits(now), 'r', ARGV[2], 'o', outcomes, 'b', table.concat(totals_before, ' '))
  call('HSET', META, 'head', digits(now), 'pressing', digits(now))
end
if counts.e > 0 then call('HINCRBY', META, 'expired', counts.e) end
if counts.u > 0 then call('HINCRBY', META, 'unknown', counts.u) end
return outcomes
