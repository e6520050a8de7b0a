local counts = {}
for i = 1, tonumber(ARGV[1]) do
  local key = "user:" .. i % 200
  counts[key] = (counts[key] or 0) + 1
end
local total = 0
for key, n in pairs(counts) do total = total + n * #key end
return total
