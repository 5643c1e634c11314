-- Appends one writer's next decisions, and seats their sticky users: all of it or nothing.
-- ARGV: a new catalog page or '', the blocks, and for each user key its field, block and record.
-- Returns {status, Redis's clock, the tick of the first block}.
local LOG, WRITERS, CATALOG, COMPANIONS = KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local USER_KEYS, USER_ARGS = 5, 2 + args.blocks
local meta, wall = read_meta('version', 'clock'), wall_clock()

local function user(i)
  local at = USER_ARGS + 3 * (i - 1)
  return KEYS[USER_KEYS + i], ARGV[at + 1], tonumber(ARGV[at + 2]), ARGV[at + 3]
end

local function eight_bytes(number)
  local bytes = {}
  for i = 8, 1, -1 do
    bytes[i] = number % 256
    number = (number - bytes[i]) / 256
  end
  return string.char(unpack(bytes))
end

local written, last_start = string.match(redis.call('HGET', WRITERS, args.writer) or '0 0', '(%d+) (%d+)')
written = tonumber(written)
if args.blocks > 0 and written == args.next then return {'ok', wall, tonumber(last_start)} end
if meta.version ~= args.version then return {'stale', wall, 0} end
if args.blocks == 0 and #KEYS == USER_KEYS then return {'ok', wall, 0} end
if wall > args.deadline then return {'late', wall, 0} end
if written ~= args.first then return {'gap', wall, read_meta('trimmed').trimmed} end
for i = 1, #KEYS - USER_KEYS do
  local key, field, block = user(i)
  if block > 0 then
    local id = string.sub(field, 2)
    local known = redis.call('HMGET', key, 'u' .. id, 'a' .. id)
    if known[1] or known[2] then return {'taken', wall, 0} end
  end
end

local start, ticks = math.max(wall, meta.clock + 1), {[0] = ''}
if args.blocks > 0 then
  local head = digits(start + args.blocks - 1)
  redis.call('HSET', META, 'clock', head, 'head', head)
  redis.call('HSET', WRITERS, args.writer, digits(args.next) .. ' ' .. digits(start))
  if ARGV[2] ~= '' then redis.call('RPUSH', CATALOG, ARGV[2]) end
  if args.pressing then redis.call('HSET', META, 'pressing', head) end
  for block = 1, args.blocks do
    redis.call('XADD', LOG, digits(start + block - 1), 'd', ARGV[2 + block])
    if #KEYS > USER_KEYS then ticks[block] = eight_bytes(start + block - 1) end
  end
  -- Sticky users outlive the log, and their catalogs and marks with them.
  local needed_until = args.sticky and '+inf' or head
  local members = {needed_until, CATALOG}
  for _, marks in ipairs(args.marks) do
    members[#members + 1] = needed_until
    members[#members + 1] = marks
  end
  redis.call('ZADD', COMPANIONS, unpack(members))
end
for i = 1, #KEYS - USER_KEYS do
  local key, field, block, record = user(i)
  redis.call('HSET', key, field, ticks[block] .. record)
end
return {'ok', wall, start}
