-- bench 2x: 1 stock:__rand_int__ 20
-- Reserves one of each of twenty items, with two commands for each.
local reserved = 0
for i = 1, tonumber(ARGV[1]) do
  local item = 'sku' .. i
  local left = tonumber(redis.call('HGET', KEYS[1], item)) or 0
  if left > 0 then
    redis.call('HINCRBY', KEYS[1], item, -1)
    reserved = reserved + 1
  else
    redis.call('HSET', KEYS[1], item, 100)
  end
end
return reserved
