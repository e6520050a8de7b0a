-- Ends a lease, and tells whether the holder still had it.

local holder = 'lease:' .. ARGV[1]
local deadline = redis.call('ZSCORE', key, holder)
if not deadline then return 0 end
redis.call('ZREM', key, holder)
return tonumber(deadline) > now and 1 or 0
