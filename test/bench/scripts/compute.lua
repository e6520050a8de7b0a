-- bench 3x: 0 1000
-- Finds the widest gap between primes up to a bound: loops, calls and tables, with no key.
local bound = tonumber(ARGV[1])
local struck, found = {}, {}
for n = 1, bound do
  struck[n] = false
end
for n = 2, bound do
  if not struck[n] then
    found[#found + 1] = n
    for multiple = n * n, bound, n do
      struck[multiple] = true
    end
  end
end
local gaps = {widest = 0, seen = 0}
local function note(gap)
  gaps.seen = gaps.seen + 1
  if gap > gaps.widest then
    gaps.widest = gap
  end
end
for i = 2, #found do
  note(found[i] - found[i - 1])
end
return gaps.widest
