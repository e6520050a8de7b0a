-- bench 2x: 1 job:__rand_int__ worker-7
-- Records another attempt in a job stored as MessagePack.
local stored = redis.call('GET', KEYS[1])
local job = stored and cmsgpack.unpack(stored) or {
  name = 'send-mail', attempts = 0, created = 1700000000123, args = {'user@example.com', 'welcome', 42},
  options = {priority = 5, backoff = 1.5, remove = true},
}
job.attempts = job.attempts + 1
job.worker = ARGV[1]
redis.call('SET', KEYS[1], cmsgpack.pack(job))
return job.attempts
