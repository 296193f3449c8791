-- Records a refused call, unless its agent has just been stopped, which is then the answer.
-- ARGV: the terms and the audit entry.

local call = cjson.decode(ARGV[1])
local reason = call.suspends and redis.call('HGET', key('runaways'), call.conduct.agent)
if reason then
  return reason
end
judge(call.conduct)
if redis.call('XLEN', key('journal')) < call.journal_entries * 2 then
  redis.call('XADD', key('journal'), '*', 'entry', ARGV[2])
end
