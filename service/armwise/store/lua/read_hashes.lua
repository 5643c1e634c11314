-- Reads each of the other keys whole.
local hashes = {}
for i = 2, #KEYS do
  hashes[i - 1] = redis.call('HGETALL', KEYS[i])
end
return hashes
