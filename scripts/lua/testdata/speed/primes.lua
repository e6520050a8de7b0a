-- Array work and calls: the mean gap between the primes up to ARGV[1], in thousandths.
local function primesUpTo(limit)
  local struck, found = {}, {}
  for n = 1, limit do struck[n] = false end
  for n = 2, limit do
    if not struck[n] then
      found[#found + 1] = n
      for multiple = n * n, limit, n do struck[multiple] = true end
    end
  end
  return found
end
local gaps = {total = 0, seen = 0}
local function record(gap) gaps.total, gaps.seen = gaps.total + gap, gaps.seen + 1 end
local primes = primesUpTo(tonumber(ARGV[1]))
for i = 2, #primes do record(primes[i] - primes[i - 1]) end
return math.floor(gaps.total / gaps.seen * 1000)
