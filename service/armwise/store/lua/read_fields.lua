-- Reads some fields of each of the other keys.
local values = {}
for i, fields in ipairs(args.fields) do
  values[i] = redis.call('HMGET', KEYS[i + 1], unpack(fields))
end
return values
