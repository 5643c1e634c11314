-- Reads each user's fields, which users.py describes. ARGV has an id for each further key.
local records = {}
for i = 2, #KEYS do
  local found = redis.call('HMGET', KEYS[i], 'u' .. ARGV[i], 'a' .. ARGV[i], '\0' .. ARGV[i])
  local record, page, pages = (found[1] or '') .. (found[2] or ''), found[3], 0
  while page do
    record, pages = record .. page, pages + 1
    page = redis.call('HGET', KEYS[i], string.char(pages) .. ARGV[i])
  end
  records[i - 1] = record
end
return records
