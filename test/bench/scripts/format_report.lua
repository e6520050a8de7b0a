-- bench 2x: 0 20
-- Formats the lines of an invoice.
local lines, total = {}, 0
for i = 1, tonumber(ARGV[1]) do
  local price = i * 1.37 + 0.5
  total = total + price * i
  lines[#lines + 1] = string.format('%03d %-12s %4d x %8.2f', i, 'item-' .. i, i, price)
end
lines[#lines + 1] = 'total: ' .. total
return table.concat(lines, '\n')
