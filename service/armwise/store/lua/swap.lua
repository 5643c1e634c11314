-- Stores a new state together with its cursors, if the one that it grew from is still the stored one.
local STATE = KEYS[2]
local token = read_meta('token').token
if token == args.token then return 1 end
if token ~= args.previous then return 0 end

write_even_if_full()
redis.call('SET', STATE, ARGV[2])
redis.call('HSET', META, 'token', args.token, 'folded', digits(args.folded), 'settled', digits(args.settled))
-- The lease now only keeps the next fold from coming too soon.
redis.call('HSET', META, 'lessee', '', 'leased_until', digits(wall_clock() + args.pause))
return 1
