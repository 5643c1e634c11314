-- Reads the blocks of decisions at these ticks until they pass the budget. One not in the log gives nil.
local blocks, bytes = {}, 0
for i, tick in ipairs(args.ticks) do
  local entry = redis.call('XRANGE', KEYS[2], digits(tick), digits(tick))[1]
  blocks[i] = entry and entry[2][1] == 'd' and entry[2][2] or false
  bytes = bytes + #(blocks[i] or '')
  if bytes > args.budget then break end
end
return blocks
