-- bench 1.5x: 1 samples
-- Drops the oldest of 200 samples stored as MessagePack, and adds one.
local stored = redis.call('GET', KEYS[1])
local samples = stored and cmsgpack.unpack(stored) or {}
table.remove(samples, 1)
while #samples < 200 do
  local at = #samples > 0 and samples[#samples].at + 1000 or 1700000000000
  samples[#samples + 1] = {at = at, host = 'edge-' .. at / 1000 % 16, load = {at % 7 / 10, 0.5, 12}}
end
redis.call('SET', KEYS[1], cmsgpack.pack(samples))
return #samples
