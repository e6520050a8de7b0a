-- bench 2x: 1 board:__rand_int__ __rand_int__ 12.5
-- Adds to a player's score, and returns the rank and the top five.
local player = 'player:' .. tonumber(ARGV[1]) % 20
local score = redis.call('ZINCRBY', KEYS[1], ARGV[2], player)
local rank = redis.call('ZREVRANK', KEYS[1], player)
local top, rows = redis.call('ZREVRANGE', KEYS[1], 0, 4, 'WITHSCORES'), {}
for i = 1, #top, 2 do
  table.insert(rows, string.format('%d. %s %.1f', (i + 1) / 2, top[i], tonumber(top[i + 1])))
end
return {rank + 1, score, table.concat(rows, '\n')}
