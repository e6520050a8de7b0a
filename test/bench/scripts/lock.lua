-- bench 2x: 1 lock:__rand_int__ 5f0c1b7e9a3d4c21 30000
-- Releases a lock if the caller holds it, and else tries to take it.
if redis.call('GET', KEYS[1]) == ARGV[1] then
  return redis.call('DEL', KEYS[1])
end
return redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])
