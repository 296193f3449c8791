-- Frees a call's seat, counts its outcome and tells whoever waits.
-- ARGV: the terms, the outcome if it has ended, and for a plain read its audit entry.
-- Returns whether it counted, and a parked call to wake.

local call, outcome, entry = cjson.decode(ARGV[1]), ARGV[2], ARGV[3]
local MOST_PUBLISHED_BYTES = 65536

local function tell_breaker()
  local breaker = key('breaker', call.backend)
  local state, probe = unpack(redis.call('HMGET', breaker, 'state', 'probe'))
  -- While it is not closed, only the probe decides: older calls say nothing about now.
  if state and probe ~= call.id then
    return
  end
  if call.healthy then
    redis.call('DEL', breaker)
    if state then
      redis.call('SREM', key('breakers'), call.backend)
    end
  elseif call.healthy == nil then
    if state then
      redis.call('HDEL', breaker, 'probe', 'until')
    end
  elseif redis.call('HINCRBY', breaker, 'failures', 1) >= call.failures or state then
    redis.call('HSET', breaker, 'state', 'open', 'until', now + call.reset_ms, 'probe', '')
    redis.call('PERSIST', breaker)
    redis.call('SADD', key('breakers'), call.backend)
  else
    redis.call('EXPIRE', breaker, 3600)
  end
end

if entry then
  -- The worker, the sweep and a cancellation compete for the note of intent. Only one gets it.
  local intent = redis.call('HGET', key('intents'), call.id)
  if not intent then
    return {0}
  end
  redis.call('XADD', key('journal'), '*', 'entry', entry)
  redis.call('HDEL', key('intents'), call.id)
  redis.call('ZREM', key('due'), call.id)
  redis.call('ZREM', key('unclaimed', call.queue), call.id)
  local result = '[' .. intent .. ',' .. outcome .. ']'
  redis.call('HSET', key('results'), call.id, result)
  redis.call('INCRBY', key('results', 'bytes'), #result)
end

redis.call('ZREM', key('seats', call.backend), call.id)
tell_breaker()
judge(call.conduct)

local message = call.id .. (outcome and #outcome <= MOST_PUBLISHED_BYTES and outcome or '')
if outcome and call.reply_to then
  redis.call('PUBLISH', call.reply_to, message)
end
for _, channel in ipairs(redis.call('SMEMBERS', key('followers', call.id))) do
  redis.call('PUBLISH', channel, call.id)
end
return {1, redis.call('ZPOPMIN', key('parked', call.backend))[1]}
