-- Hands each plain read to the first worker that asks. ARGV: the queue, then the calls' ids.

local intents = {}
for position = 2, #ARGV do
  if redis.call('ZREM', key('unclaimed', ARGV[1]), ARGV[position]) == 1 then
    intents[#intents + 1] = redis.call('HGET', key('intents'), ARGV[position]) or nil
  end
end
return intents
