local total = 0
for i = 1, tonumber(ARGV[1]) do
  local item = {}
  item.id, item.name = i, "item"
  item.tags = {}
  for j = 1, 5 do table.insert(item.tags, j) end
  total = total + #item.tags + item.id
end
return total
