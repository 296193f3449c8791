-- Put before each of the other scripts, after a line that sets PREFIX.

local function key(...)
  return PREFIX .. table.concat({...}, ':')
end

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- A seat is one place within a backend's max_concurrency. It expires, in case its holder dies.
-- Returns nothing if the call may sit, else why not and how many milliseconds to wait.
local function why_no_seat(call)
  local seats = key('seats', call.backend)
  local breaker = redis.call('HMGET', key('breaker', call.backend), 'state', 'until', 'probe')
  local busy_until = tonumber(breaker[2]) or now
  if breaker[1] == 'open' or (breaker[1] == 'half_open' and breaker[3] ~= call.id and busy_until > now) then
    return {'circuit_open', math.min(busy_until - now, call.reset_ms)}
  end
  if redis.call('ZCARD', seats) >= call.seats and not redis.call('ZSCORE', seats, call.id) then
    redis.call('ZREMRANGEBYSCORE', seats, 0, now)
    if redis.call('ZCARD', seats) >= call.seats then
      return {'full', 1000}
    end
  end
end

local function take_seat(call)
  local breaker = key('breaker', call.backend)
  redis.call('ZADD', key('seats', call.backend), now + call.lease_ms, call.id)
  if redis.call('HGET', breaker, 'state') == 'half_open' then
    redis.call('HSET', breaker, 'probe', call.id, 'until', now + call.lease_ms)
  end
end

local function trip(agent, reason)
  redis.call('HSETNX', key('runaways'), agent, reason)
end

-- Counts how a call went towards its agent's runaway thresholds.
local function judge(conduct)
  if not conduct then
    return
  end
  local streak = key('streak', conduct.agent)
  if conduct.failed then
    local in_a_row = redis.call('HINCRBY', streak, 'all', 1)
    local identical = redis.call('HINCRBY', streak, conduct.fingerprint, 1)
    redis.call('EXPIRE', streak, 3600)
    if conduct.identical_failures > 0 and identical >= conduct.identical_failures then
      trip(conduct.agent, 'one call of ' .. conduct.tool .. ' failed ' .. identical .. ' times')
    elseif conduct.failures_in_a_row > 0 and in_a_row >= conduct.failures_in_a_row then
      trip(conduct.agent, in_a_row .. ' calls in a row failed')
    end
  else
    redis.call('DEL', streak)
  end
  if conduct.loop then
    local loop = key('loop', conduct.agent, conduct.loop)
    local repeats = redis.call('INCR', loop)
    redis.call('EXPIRE', loop, repeats < 3 and 120 or 1800)
    if repeats >= conduct.identical_calls then
      trip(conduct.agent, 'one call of ' .. conduct.tool .. ' was made ' .. repeats .. ' times in one trace')
      redis.call('DEL', loop)
    end
  end
end
