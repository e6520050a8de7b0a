-- A window opens with the first request that it admits.

local limit, window, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3] or 1)
local start, used = restore('fw')
if not start then return foreign() end
if now >= start + window then start, used = now, 0 end
local left = start + window - now

if used + cost > limit then
  return verdict(false, limit - used, cost > limit and NEVER or left, used > 0 and left or 0)
end
used = used + cost
if cost > 0 then save('fw', start, used, 0, left) end
return verdict(true, limit - used, 0, used > 0 and left or 0)
