local pack, unpackAll = cmsgpack.pack, cmsgpack.unpack
for value, code in pairs({
  [0] = '00', [127] = '7f', [128] = 'cc80', [256] = 'cd0100', [65536] = 'ce00010000', [2 ^ 32] = 'cf0000000100000000',
  [-1] = 'ff', [-32] = 'e0', [-33] = 'd0df', [-129] = 'd1ff7f', [-32769] = 'd2ffff7fff', [-2 ^ 40] = 'd3ffffff0000000000',
  [-2 ^ 63] = 'd38000000000000000', [2 ^ 64] = 'ca5f800000', [1.5] = 'ca3fc00000', [0.1] = 'cb3fb999999999999a',
  [math.huge] = 'ca7f800000', [1e300] = 'cb7e37e43c8800759c', [true] = 'c3', [false] = 'c2', [''] = 'a0', ['h\0'] = 'a26800',
}) do
  is(code, hex(pack(value)))
  assert(unpackAll(unhex(code)) == value)
end
is('c0c0c0', hex(pack(nil, type, cjson.null)))
is('90|920102|81a16bc3|8201010303|810001', hex(pack({})), hex(pack({1, 2})), hex(pack({k = true})), hex(pack({1, nil, 3})), hex(pack({[0] = 1})))

for length, header in pairs({[31] = 'bf', [32] = 'd920', [256] = 'da0100', [65536] = 'db00010000'}) do
  local text = ('x'):rep(length)
  assert(pack(text) == unhex(header) .. text and unpackAll(pack(text)) == text)
end
for length, headers in pairs({[15] = '9f8f', [16] = 'dc0010de0010', [65536] = 'dd00010000df00010000'}) do
  local array, map, half = {}, {}, #headers / 4
  for i = 1, length do array[i], map[-i] = i, i end
  is(headers, hex(pack(array):sub(1, half) .. pack(map):sub(1, half)))
  array, map = unpackAll(pack(array, map))
  assert(#array == length and array[length] == length and map[-length] == length)
end

local cycle = {}
cycle[1] = cycle
is(('91'):rep(16) .. 'c0', hex(pack(cycle)))
fails("bad argument #0 to '?' (MessagePack pack needs input.)", pack)

local job = unpackAll(unhex('83a46e616d65a36a6f62a564656c6179cd03e8a46c697374920102'))
is('job|1000|2', job.name, job.delay, job.list[2])
is('1|nil|two|false', unpackAll(pack(1, nil, 'two', false)))
is('', unpackAll(''))
is('-1', unpackAll(unhex('cfffffffffffffffff')))
is('1|4|1', #unpackAll(unhex('9301c003')), #unpackAll(unhex('940102c004')), #unpackAll(unhex('9201c0')))
is('a|b', unpack((unpackAll(unhex('8202a16201a161')))))
assert(next((unpackAll(unhex('81a16bc0')))) == nil)

-- No bit pattern of a NaN can pass for another type.
for _, code in ipairs({'cbfffffffc00000010', 'cbffffffffffffffff', 'caffffffff'}) do
  local value = unpackAll(unhex(code))
  assert(type(value) == 'number' and value ~= value)
end

local three = pack('a', 300, 'c')
is('2|a', cmsgpack.unpack_one(three))
is('5|300', cmsgpack.unpack_one(three, 2))
is('-1|c', cmsgpack.unpack_one(three, 5))
is('-1', cmsgpack.unpack_one(three, 7))
is('5|a|300', cmsgpack.unpack_limit(three, 2))
is('-1|300|c', cmsgpack.unpack_limit(three, 9, 2))
is('2', cmsgpack.unpack_limit(three, 0, 2))
is('a|300|c', cmsgpack.unpack_limit(three, 0))
fails('Start offset 8 greater than input length 7.', cmsgpack.unpack_one, three, 8)
fails('Invalid request to unpack with offset of -1 and limit of 7.', cmsgpack.unpack_one, three, -1)

for _, code in ipairs({'cc', 'cb00', 'a261', 'd9', 'dbffffffff', '91', 'ddffffffff', 'dfffffffff', '8101', 'dc00'}) do
  fails('Missing bytes in input.', unpackAll, unhex(code))
end
for _, code in ipairs({'c1', 'c40161', 'd40000', '91c7'}) do
  fails('Bad data format in input.', unpackAll, unhex(code))
end
fails('table index is nil', unpackAll, unhex('81c001'))
fails('table index is NaN', unpackAll, unhex('81ca7fc0000001'))
fails('stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)', unpackAll, ('\1'):rep(9000))
assert(unpackAll(('\145'):rep(3000) .. '\1'))
assert(select(2, pcall(unpackAll, ('\145'):rep(1e5))):find('^stack overflow'))
