-- Takes a token from the bucket at KEYS[1], which holds ARGV[1] and gains
-- ARGV[2] a second. Replies 1 if there was one, else 0.
local size, refill = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6

-- The key holds the moment at which the bucket will be full again.
local full = math.max(now, tonumber(redis.call('GET', KEYS[1])) or 0)
if (full - now) * refill > size - 1 then
  return 0
end
full = full + 1 / refill
redis.call('SET', KEYS[1], full, 'PX', math.ceil((full - now) * 1000))
return 1
