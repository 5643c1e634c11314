-- Reads each user's own record and the one carried over a login. ARGV has an id for each further key.
local records = {}
for i = 2, #KEYS do
  records[i - 1] = redis.call('HMGET', KEYS[i], 'u' .. ARGV[i], 'a' .. ARGV[i])
end
return records
