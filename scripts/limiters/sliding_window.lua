-- Windows follow the clock. The previous one counts by how much of it the last window_ms cover.

local limit, window, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3] or 1)
local start, current, previous = restore('sw')
if not start then return foreign() end
if now >= start + 2 * window then
  start, current, previous = now - now % window, 0, 0
elseif now >= start + window then
  start, current, previous = start + window, 0, current
end
local left = start + window - now
local free = limit - current - math.ceil(previous * math.min(left, window) / window)

local allowed, retry_after = cost <= free, 0
if allowed then
  current, free = current + cost, free - cost
  if cost > 0 then save('sw', start, current, previous, left + window) end
elseif cost > limit then
  retry_after = NEVER
elseif current + cost <= limit then
  retry_after = left - math.floor((limit - cost - current) * window / previous)
else
  retry_after = left + window - math.floor((limit - cost) * window / current)
end
return verdict(allowed, free, retry_after, current > 0 and left + window or previous > 0 and left or 0)
