-- Leases are a sorted set of holders, by when each runs out. A holder that asks again renews its lease.

local limit, lease, holder = tonumber(ARGV[1]), tonumber(ARGV[2]), 'lease:' .. ARGV[3]

local function time_left(rank)
  return redis.call('ZRANGE', key, rank, rank, 'WITHSCORES')[2] - now
end

local any = redis.call('ZRANGE', key, '0', '0')[1]
if any and string.sub(any, 1, #'lease:') ~= 'lease:' then return foreign() end
redis.call('ZREMRANGEBYSCORE', key, '-inf', now)
local held = redis.call('ZCARD', key)
if held >= limit and not redis.call('ZSCORE', key, holder) then
  return verdict(false, 0, time_left(held - limit), time_left(-1))
end
held = held + redis.call('ZADD', key, now + lease, holder)
local reset = time_left(-1)
redis.call('PEXPIRE', key, reset)
return verdict(true, limit - held, 0, reset)
