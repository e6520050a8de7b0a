-- bench 2x: 1 cart:__rand_int__ apple 3
-- Changes one line of an order stored as JSON, and returns the number of units in it.
local stored = redis.call('GET', KEYS[1])
local order = {lines = {}, edits = 0, buyer = {name = 'nobody', plan = 'basic'}}
if stored then
  order = cjson.decode(stored)
end
order.lines[ARGV[1] .. order.edits % 5] = tonumber(ARGV[2])
order.edits = order.edits + 1
redis.call('SET', KEYS[1], cjson.encode(order))
local units = 0
for _, count in pairs(order.lines) do
  units = units + count
end
return units
