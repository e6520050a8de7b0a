local function counter(step)
  local n = 0
  return function() n = n + step return n end
end
local function map(list, f)
  local out = {}
  for i, v in ipairs(list) do out[i] = f(v) end
  return out
end
local counters = {}
for i = 1, tonumber(ARGV[1]) do counters[i] = counter(i) end
return #map(counters, function(c) return c() + c() end)
