local function sum(...)
  local total = 0
  for i = 1, select("#", ...) do total = total + select(i, ...) end
  return total
end
local function pack(...) return {...} end
local total = 0
for i = 1, tonumber(ARGV[1]) do total = total + sum(unpack(pack(i, 2, 3))) end
return total
