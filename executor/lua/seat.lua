-- Seats a durable call that is about to be sent, or parks it until a seat is free.

local call = cjson.decode(ARGV[1])
if redis.call('EXISTS', key('abandoned', call.id)) == 1 then
  return {'abandoned'}
end
local refusal = why_no_seat(call)
if not refusal then
  take_seat(call)
  return {'admitted'}
end
if refusal[1] == 'full' then
  local parked = key('parked', call.backend)
  redis.call('ZADD', parked, 'NX', now, call.id .. ' ' .. call.queue)
  redis.call('EXPIRE', parked, 60)
end
return refusal
