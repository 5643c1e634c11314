-- Reads each user's fields, which users.py describes. ARGV has an id for each further key.
local records = {}
for i = 2, #KEYS do
  local found = redis.call('HMGET', KEYS[i], 'u' .. ARGV[i], 'a' .. ARGV[i], 's' .. ARGV[i])
  records[i - 1] = (found[1] or '') .. (found[2] or '') .. (found[3] or '')
end
return records
