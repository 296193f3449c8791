-- Lets a call in or says why not, in one step, so that limits are exact across processes.
-- ARGV: the terms, and for a plain read its note of intent. A refused call uses up nothing.

local call, intent = cjson.decode(ARGV[1]), ARGV[2]
local admitted = key('admitted', call.id)

-- Each limit is a list of the times of recent calls.
local function wait_for(limit)
  local times = key('rate', call.agent, limit.counter)
  local oldest_that_counts = tonumber(redis.call('LINDEX', times, '-' .. limit.calls))
  return oldest_that_counts and oldest_that_counts + limit.seconds * 1000 - now or 0
end

local function count(limit)
  local times = key('rate', call.agent, limit.counter)
  redis.call('RPUSH', times, now)
  redis.call('EXPIRE', times, limit.seconds + 1)
  for _ = 1, 2 do
    if tonumber(redis.call('LINDEX', times, 0)) + limit.seconds * 1000 > now then
      break
    end
    redis.call('LPOP', times)
  end
end

local function workers_are_behind()
  local nth = redis.call('ZRANGE', key('unclaimed', call.queue), call.backlog, call.backlog, 'WITHSCORES')
  return nth[2] and now - tonumber(nth[2]) > call.backlog_ms
end

if redis.call('EXISTS', admitted) == 1 or redis.call('HEXISTS', key('intents'), call.id) == 1 then
  return {'admitted'}
end
if not call.held then
  if call.max_calls and wait_for(call.max_calls) > 0 then
    trip(call.agent, 'it made over ' .. call.max_calls.calls .. ' calls in ' .. call.max_calls.seconds .. ' s')
  end
end
if not call.held or call.suspends then
  local reason = redis.call('HGET', key('runaways'), call.agent)
  if reason then
    return {'runaway', reason}
  end
end
local longest, binding = 0, nil
for _, limit in ipairs(call.limits) do
  local wait = wait_for(limit)
  if wait > longest then
    longest, binding = wait, limit
  end
end
if binding then
  return {'rate_limited', longest, binding.counter}
end
local unshelved_bytes = tonumber(redis.call('GET', key('results', 'bytes'))) or 0
if redis.call('XLEN', key('journal')) >= call.journal_entries or unshelved_bytes >= call.journal_bytes then
  return {'journal_full'}
end
if not call.held and not call.in_line then
  if call.queue and workers_are_behind() then
    return {'behind'}
  end
  local refusal = why_no_seat(call)
  if refusal then
    return refusal
  end
  take_seat(call)
end

for _, limit in ipairs(call.limits) do
  count(limit)
end
if call.max_calls then
  count(call.max_calls)
end
if intent then
  redis.call('HSET', key('intents'), call.id, intent)
  redis.call('ZADD', key('due'), now + call.lease_ms, call.id)
  if call.queue then
    redis.call('ZADD', key('unclaimed', call.queue), now, call.id)
  end
else
  redis.call('SET', admitted, 1, 'EX', 10)
end
return {'admitted'}
