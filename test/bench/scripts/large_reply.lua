-- bench 2x: 1 feed
-- Reads a list of 300 entries, and returns each with its rank.
local entries = redis.call('LRANGE', KEYS[1], 0, -1)
for i = #entries + 1, 300 do
  entries[i] = 'post:' .. i * 7919 .. ':a short headline'
  redis.call('RPUSH', KEYS[1], entries[i])
end
local reply = {}
for rank, entry in ipairs(entries) do
  reply[rank] = {rank, entry}
end
return reply
