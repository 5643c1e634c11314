-- Reads a page of decisions for an export, and how far the log reaches.
local meta = read_meta('secret', 'clock', 'window', 'closed', 'head', 'dropped')
if meta.secret ~= args.secret then return false end
local page = read_log(KEYS[2], args.after, math.min(args.up_to, meta.head), args.budget, 'd')
return {meta.head, closed_at(meta, next_tick(meta) - 1), meta.dropped, page}
