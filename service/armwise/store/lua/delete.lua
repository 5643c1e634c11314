-- Deleting goes in steps, any of which may be repeated: leave a tombstone, unlink the keys, lift it.
local meta = read_meta('secret', 'deleted')

if args.step == 'bury' then
  if meta.secret == args.secret then
    redis.call('DEL', META)
    redis.call('HSET', META, 'deleted', args.secret, 'sticky', args.sticky)
  end
elseif meta.deleted == args.secret then
  redis.call('UNLINK', unpack(KEYS, args.step == 'lift' and 1 or 2))
end
return 'ok'
