-- CL.THROTTLE replies as redis-cell does: limited, limit, remaining, retry after and reset, in seconds.

local limit = ARGV[1] + 1
local v = cell_rate(limit, tonumber(ARGV[2]), ARGV[3] * 1000, tonumber(ARGV[4] or 1))
if v.err then return v end
return {1 - v[1], limit, v[2], v[3] > 0 and math.ceil(v[3] / 1000) or -1, math.ceil(v[4] / 1000)}
