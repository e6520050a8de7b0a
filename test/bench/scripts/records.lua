-- bench 2x: 0 100
-- Builds a table of records, then filters and groups it.
local regions, orders = {'north', 'south', 'east', 'west'}, {}
for i = 1, tonumber(ARGV[1]) do
  table.insert(orders, {id = 'order:' .. i, region = regions[i % 4 + 1], amount = i * 37 % 101, paid = i % 3 ~= 0})
end
local groups = {}
for _, order in ipairs(orders) do
  if order.paid then
    local group = groups[order.region] or {count = 0, sum = 0, ids = {}}
    groups[order.region] = group
    group.count, group.sum = group.count + 1, group.sum + order.amount
    table.insert(group.ids, order.id)
  end
end
local reply = {}
for _, region in ipairs(regions) do
  local group = groups[region]
  reply[#reply + 1] = {region, group.count, group.sum, table.remove(group.ids, 1)}
end
return reply
