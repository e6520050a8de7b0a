-- The log is a sorted set with an entry for each millisecond in which something was admitted. An entry
-- holds the running total before and after it, so any stretch of the log is summed from its two ends.

local LAYOUT, LAYOUT_SIZE, TAG = '<c2dd', 18, 'sl'
local WRAP = 2 ^ 50 -- Totals wrap around, to stay exact.

local limit, window, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3] or 1)

local function entry(rank)
  local found = redis.call('ZRANGE', key, rank, rank, 'WITHSCORES')
  local _, before, after = struct.unpack(LAYOUT, found[1])
  return tonumber(found[2]), before, after
end

local newest = redis.call('ZRANGE', key, '-1', '-1', 'WITHSCORES')
local member, latest, base, before_latest, total = newest[1], 0, 0, 0, 0
if member then
  if #member ~= LAYOUT_SIZE or string.sub(member, 1, #TAG) ~= TAG then return foreign() end
  redis.call('ZREMRANGEBYSCORE', key, '-inf', now - window)
  latest = tonumber(newest[2])
end
if latest > now - window then
  local _
  _, before_latest, total = struct.unpack(LAYOUT, member)
  _, base = entry(0)
end
local used = (total - base) % WRAP
local reset = used > 0 and latest + window - now or 0

if cost > limit then return verdict(false, limit - used, NEVER, reset) end
local excess = used + cost - limit
if excess > 0 then
  -- Find the first entry whose leaving makes room. Each is worth at least 1.
  local low, high = 0, math.min(excess, redis.call('ZCARD', key)) - 1
  while low < high do
    local middle = math.floor((low + high) / 2)
    local _, _, after = entry(middle)
    if (after - base) % WRAP >= excess then high = middle else low = middle + 1 end
  end
  return verdict(false, limit - used, entry(low) + window - now, reset)
end

if cost > 0 then
  if latest >= now then redis.call('ZREM', key, member) else latest, before_latest = now, total end
  reset = latest + window - now
  redis.call('ZADD', key, latest, struct.pack(LAYOUT, TAG, before_latest, (total + cost) % WRAP))
  redis.call('PEXPIRE', key, reset)
end
return verdict(true, -excess, 0, reset)
