-- bench 2x: 1 {queue:__rand_int__}: email {"to":"ada@example.com","template":"welcome"} 30000
-- Adds a job to a queue, then takes the oldest, locks it and completes it, as a job library does.
local prefix, call = KEYS[1], redis.call

local function emit(event, id)
  local most = call('HGET', prefix .. 'meta', 'opts.maxLenEvents') or 10
  call('XADD', prefix .. 'events', 'MAXLEN', most, '*', 'event', event, 'jobId', id)
end

local function isPaused()
  local meta = call('HMGET', prefix .. 'meta', 'paused', 'concurrency')
  return meta[1] and true or false
end

local now = call('TIME')[1] * 1000
local id = call('INCR', prefix .. 'id')
call('HMSET', prefix .. id, 'name', ARGV[1], 'data', ARGV[2], 'timestamp', now, 'delay', 0, 'priority', 0)
call('LPUSH', prefix .. (isPaused() and 'paused' or 'wait'), id)
emit('waiting', id)

local active = call('RPOPLPUSH', prefix .. 'wait', prefix .. 'active')
local job = prefix .. active
call('SET', job .. ':lock', 'worker-1', 'PX', ARGV[3])
call('HINCRBY', job, 'attemptsStarted', 1)
local fields = call('HGETALL', job)

if call('GET', job .. ':lock') ~= 'worker-1' then return redis.error_reply('ERR the lock was lost') end
call('LREM', prefix .. 'active', -1, active)
call('DEL', job, job .. ':lock')
return {fields, active, 0, 0}
