-- Drops results that Postgres now holds. ARGV: the calls' ids.

local freed = 0
for _, id in ipairs(ARGV) do
  freed = freed + redis.call('HSTRLEN', key('results'), id)
  redis.call('HDEL', key('results'), id)
end
redis.call('DECRBY', key('results', 'bytes'), freed)
