-- The bucket starts full, and gains refill tokens at the end of each interval until it is full again.

local capacity, refill, interval = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local cost = tonumber(ARGV[4] or 1)
local refilled, taken = restore('tb')
if not refilled then return foreign() end
local refills = math.floor(math.max(now - refilled, 0) / interval)
refilled, taken = refilled + refills * interval, taken - refills * refill
if taken <= 0 then refilled, taken = now, 0 end

local function wait_for(tokens)
  return refilled - now + math.ceil(tokens / refill) * interval
end

if taken + cost > capacity then
  return verdict(false, capacity - taken, cost > capacity and NEVER or wait_for(taken + cost - capacity), wait_for(taken))
end
taken = taken + cost
local reset = wait_for(taken)
if cost > 0 then save('tb', refilled, taken, 0, reset) end
return verdict(true, capacity - taken, 0, reset)
