-- bench 2x: 1 session:__rand_int__ 1800 page /cart agent Mozilla/5.0 locale en-GB
-- Merges fields into a session, writes those that changed, and renews it.
local stored, session = redis.call('HGETALL', KEYS[1]), {}
for i = 1, #stored, 2 do session[stored[i]] = stored[i + 1] end
local changes = {'hits', (tonumber(session.hits) or 0) + 1}
for i = 2, #ARGV, 2 do
  if session[ARGV[i]] ~= ARGV[i + 1] then
    table.insert(changes, ARGV[i])
    table.insert(changes, ARGV[i + 1])
  end
end
redis.call('HSET', KEYS[1], unpack(changes))
redis.call('EXPIRE', KEYS[1], ARGV[1])
return redis.status_reply(session.hits and 'RENEWED' or 'CREATED')
