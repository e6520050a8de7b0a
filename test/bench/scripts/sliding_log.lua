-- bench 3x: 1 limit:__rand_int__ 100 1000
-- Keeps the times of the requests admitted in the last window.
local key, quota, span = KEYS[1], tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local millis = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', key, '-inf', millis - span)
local count = redis.call('ZCARD', key)
if count < quota then
  redis.call('ZADD', key, millis, time[1] .. '.' .. time[2] .. '#' .. count)
  redis.call('PEXPIRE', key, span)
  return {1, quota - count - 1}
end
return {0, 0}
