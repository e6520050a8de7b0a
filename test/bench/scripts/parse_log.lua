-- bench 2x: 1 hits:__rand_int__ 10.1.2.3|GET|/api/v2/users/8812/orders?page=3&sort=date&dir=desc&fields=id,total|200|5123
-- Parses an access log line with patterns, and counts it under its route.
local address, method, target, status, size = ARGV[1]:match('^([%d.]+)|(%u+)|([^|]+)|(%d+)|(%d+)$')
local path, query = target:match('^([^?]*)%??(.*)$')
local options = {}
for name, value in query:gmatch('([^&=]+)=([^&]*)') do
  options[name] = value
end
local route = path:gsub('/%d+', '/:id')
local internal = address:find('^10%.') ~= nil
redis.call('HINCRBY', KEYS[1], method:lower() .. ' ' .. route .. ' ' .. status, size)
return {route, options.page, internal}
