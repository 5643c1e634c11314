-- Shared by all scripts. KEYS[1] is the experiment's meta hash, and ARGV[1] holds named arguments as JSON.
-- Lua has no rollback, so each script checks first and writes last.
--
-- Times are ticks: microseconds on Redis's clock, never going back. A log entry's id is its tick.
--   version   changes with the settings or the pin; a worker that holds another one is stale
--   clock     the last tick given out
--   changed   when the version last did
--   window    in ticks
--   closed    decisions up to this tick take no more rewards, whatever the window becomes
--   head      the newest log entry
--   pressing  the newest one that is worth a fold of its own: rewards, a new arm, a writer's 64th decision
--   folded    the newest entry that the state has taken in
--   settled   the newest entry whose window the state has seen close
--   trimmed   the newest entry that has left the log
--   dropped   the newest decision that has left it
--   token     changes with the state
local META = KEYS[1]
local args = cjson.decode(ARGV[1])

local NUMBERS = {
  clock = true, window = true, closed = true, head = true, pressing = true, folded = true, settled = true,
  trimmed = true, dropped = true, changed = true, leased_until = true, expired = true, unknown = true,
}

local function read_meta(...)
  local names, meta = {...}, {}
  for i, value in ipairs(redis.call('HMGET', META, ...)) do
    if NUMBERS[names[i]] then value = tonumber(value or '0') end
    meta[names[i]] = value
  end
  return meta
end

-- `..` and tostring keep only 14 digits.
local function digits(number)
  return string.format('%.0f', number)
end

local function wall_clock()
  local time = redis.call('TIME')
  return tonumber(time[1]) * 1000000 + tonumber(time[2])
end

local function next_tick(meta)
  return math.max(wall_clock(), meta.clock + 1)
end

local function closed_at(meta, now)
  return math.max(meta.closed, now - meta.window)
end

-- At `maxmemory`, Redis lets a script write only if its first write cannot add data.
local function write_even_if_full()
  redis.call('HDEL', META, '')
end

local function tick_of(entry)
  return tonumber(string.sub(entry[1], 1, -3))
end

-- Reads the entries in (after, up_to] until they pass `budget` bytes, keeping those of `kind` or all.
-- Returns {entries, last tick read, bytes read, 1 if more remain}; an entry is {tick, kind, payload, ...}.
local function read_log(log, after, up_to, budget, kind)
  local entries, bytes, count = {}, 0, 2
  while after < up_to do
    local page, before = redis.call('XRANGE', log, digits(after + 1), digits(up_to), 'COUNT', count), bytes
    for _, entry in ipairs(page) do
      if bytes > budget then return {entries, after, bytes, 1} end
      local fields = entry[2]
      after = tick_of(entry)
      bytes = bytes + 16 + #fields[2]
      if not kind or fields[1] == kind then
        entries[#entries + 1] = {after, fields[1], fields[2], fields[4], fields[6]}
      end
    end
    if #page < count then break end
    -- An entry may have 60 bytes or a megabyte, so the next page holds as many as are likely to fit.
    count = math.max(1, math.min(4 * count, 32, math.ceil((budget - bytes) * count / (bytes - before))))
  end
  return {entries, after, bytes, 0}
end

