-- Reads the blocks of decisions at these ticks. One that is not in the log gives nil.
local blocks = {}
for i, tick in ipairs(args.ticks) do
  local entry = redis.call('XRANGE', KEYS[2], digits(tick), digits(tick))[1]
  blocks[i] = entry and entry[2][1] == 'd' and entry[2][2] or false
end
return blocks
