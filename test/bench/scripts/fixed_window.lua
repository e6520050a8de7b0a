-- bench 3x: 1 limit:__rand_int__ 100 60000
-- Counts a request in a window that starts with its first one.
local key, quota = KEYS[1], tonumber(ARGV[1])
local count = redis.call('INCR', key)
if count == 1 then
  redis.call('PEXPIRE', key, tonumber(ARGV[2]))
end
local admitted = count <= quota and 1 or 0
return {admitted, math.max(quota - count, 0), redis.call('PTTL', key)}
