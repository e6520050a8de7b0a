-- bench 2x: 1 stock:__rand_int__ {"sku":"A-17","quantity":2}
-- Validates an order under pcall, and reserves stock for it.
local ok, order = pcall(cjson.decode, ARGV[1])
if not ok or type(order) ~= 'table' then return {0, 'unreadable'} end
local valid, problem = pcall(function()
  assert(type(order.sku) == 'string' and order.sku:match('^%u%-%d+$'), 'bad sku')
  assert(order.quantity > 0, 'bad quantity')
end)
if not valid then return {0, problem} end
local left = redis.pcall('HINCRBY', KEYS[1], order.sku, -order.quantity)
if type(left) == 'table' and left.err then return {0, left.err} end
return {1, left}
