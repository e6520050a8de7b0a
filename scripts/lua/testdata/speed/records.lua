local orders = {}
for i = 1, tonumber(ARGV[1]) do
  orders[#orders + 1] = {id = i, price = i % 17, quantity = i % 5, state = i % 3 == 0 and "open" or "paid"}
end
local total = 0
for _, order in ipairs(orders) do
  if order.state == "paid" then total = total + order.price * order.quantity end
  order.price = order.price + 1
end
return total
