-- bench 2x: 1 sensor:__rand_int__ 21.5
-- Updates a packed record, and its CRC-32.
local layout = '>I4I2dd'
local stored = redis.call('GET', KEYS[1])
local count, flags, sum, peak = 0, 0, 0, 0
if stored then
  count, flags, sum, peak = struct.unpack(layout, stored)
end
local reading = tonumber(ARGV[1])
local record = struct.pack(layout, count + 1, bit.bor(flags, bit.lshift(1, count % 16)), sum + reading, math.max(peak, reading))
local crc = -1
for i = 1, #record do
  crc = bit.bxor(crc, record:byte(i))
  for _ = 1, 8 do
    crc = bit.bxor(bit.rshift(crc, 1), bit.band(0xEDB88320, -bit.band(crc, 1)))
  end
end
redis.call('SET', KEYS[1], record .. struct.pack('>i4', bit.bnot(crc)))
return bit.tohex(bit.bnot(crc))
