-- bench 3x: 1 rate:__rand_int__ 100 30 60 1
-- The generic cell rate algorithm, on times in seconds with a fraction.
redis.replicate_commands()
local burst, rate, period, cost = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
local interval = period / rate
local clock = redis.call('TIME')
local now = (clock[1] - 1500000000) + clock[2] / 1000000
local due = math.max(tonumber(redis.call('GET', KEYS[1])) or now, now)
local slack = now - (due + interval * cost - interval * burst)
if slack < 0 then return {0, 0, tostring(-slack), tostring(due - now)} end
due = due + interval * cost
redis.call('SET', KEYS[1], due, 'EX', math.ceil(due - now))
return {cost, slack / interval, tostring(-1), tostring(due - now)}
