-- Lets one call try each backend whose breaker has been open for long enough.

for _, backend in ipairs(redis.call('SMEMBERS', key('breakers'))) do
  local breaker = key('breaker', backend)
  local state, open_until = unpack(redis.call('HMGET', breaker, 'state', 'until'))
  -- One that ops tripped has no end.
  if state == 'open' and open_until and tonumber(open_until) <= now then
    redis.call('HSET', breaker, 'state', 'half_open')
  end
end
