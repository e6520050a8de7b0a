-- Every limiter starts with this.

local key = KEYS[1]
local time = redis.call('TIME')
local now_us = time[1] * 1000000 + time[2]
local now = math.floor(now_us / 1000)

local NEVER = -1   -- The retry time of a cost that is over the limit itself.
local AGES = 1e13  -- Some 300 years, in ms. No wait is reported, and no key kept, for longer.

-- A key that is not this limiter's is left as it is.
local function foreign()
  return redis.error_reply("WRONGTYPE The key holds something other than this limiter's state")
end

local function verdict(allowed, remaining, retry_after, reset)
  return {allowed and 1 or 0, math.max(remaining, 0), math.min(retry_after, AGES), math.min(reset, AGES)}
end

