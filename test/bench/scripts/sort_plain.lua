-- bench 1.5x: 0 200 __rand_int__
-- Finds percentiles of some latencies, and the first of some names.
local count, seed = tonumber(ARGV[1]), ARGV[2] + 1
local latencies, names = {}, {}
for i = 1, count do
  seed = seed * 16807 % 2147483647
  latencies[i] = seed % 5000
end
for i = 1, count / 4 do
  names[i] = 'user:' .. latencies[i]
end
table.sort(latencies)
table.sort(names)
return {latencies[count / 2], latencies[math.ceil(count * 0.99)], names[1]}
