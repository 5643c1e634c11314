-- Counts rewards that named no decision. The count only feeds a warning, so a repeat does no harm.
if read_meta('version').version then redis.call('HINCRBY', META, 'unknown', args.count) end
return 'ok'
