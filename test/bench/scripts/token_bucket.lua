-- bench 3x: 1 limit:__rand_int__ 100 10
-- Refills a bucket for the time that has passed, and takes a token if there is one.
local key, size, perSecond = KEYS[1], tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local millis = time[1] * 1000 + math.floor(time[2] / 1000)
local saved = redis.call('HMGET', key, 'level', 'seen')
local elapsed = millis - (tonumber(saved[2]) or millis)
local level = math.min(size, (tonumber(saved[1]) or size) + elapsed * perSecond / 1000)
local admitted = level >= 1 and 1 or 0
level = level - admitted
redis.call('HSET', key, 'level', level, 'seen', millis)
redis.call('PEXPIRE', key, math.ceil(1000 * size / perSecond))
return {admitted, math.floor(level)}
