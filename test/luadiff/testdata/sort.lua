local function sort(items, less)
  local calls = {}
  local ok, problem = pcall(table.sort, items, less and function(a, b)
    calls[#calls + 1] = line(a, b)
    return less(a, b)
  end)
  return line(unpack(items)), ok, problem, table.concat(calls, ';')
end
local comparators = {false, false, function(a, b) return a % 5 < b % 5 end, function(a, b) return a <= b end,
  function() return random(3) == 1 end}
for _ = 1, 30 do
  local items, strings = {}, random(4) == 1
  for i = 1, random(40) do items[i] = strings and tostring(random(30)) or random(30) end
  if random(3) == 1 then items[random(#items)] = pick({0 / 0, '7', 7}) end
  if random(3) == 1 then items[random(#items)], items[random(#items)] = tonumber('0'), tonumber('-0') end
  try(sort, items, pick(comparators) or nil)
  try(table.remove, items, random(42) - 1)
  try(table.maxn, items)
end
