-- Some results that are still in Redis, as ids and results in turn. ARGV: the most, and most bytes.

local found, bytes = {}, 0
for _, id in ipairs(redis.call('HRANDFIELD', key('results'), ARGV[1])) do
  found[#found + 1] = id
  found[#found + 1] = redis.call('HGET', key('results'), id)
  bytes = bytes + #found[#found]
  if bytes >= tonumber(ARGV[2]) then
    break
  end
end
return found
