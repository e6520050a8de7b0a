is('1|-1|5|-2147483648|2|2|4|-2', bit.tobit(1), bit.tobit(0xffffffff), bit.tobit(2 ^ 32 + 5), bit.tobit(2 ^ 31),
  bit.tobit(1.5), bit.tobit(2.5), bit.tobit(3.5), bit.tobit(-1.5))
is('-1|0|2018915346', bit.bnot(0), bit.bnot(-1), bit.bswap(0x12345678))
is('12|11|6|7|8', bit.band(0xff, 0x3c, 0x0f), bit.bor(1, 2, 8), bit.bxor(5, 3), bit.band(7), bit.band('12', 10))
is('-2147483648|1|2|15|-16|-1', bit.lshift(1, 31), bit.lshift(1, 32), bit.lshift(1, -31), bit.rshift(-1, 28),
  bit.arshift(-256, 4), bit.rshift(-1, 0))
is('45678123|67812345|12345678', bit.tohex(bit.rol(0x12345678, 12)), bit.tohex(bit.ror(0x12345678, 12)),
  bit.tohex(bit.rol(0x12345678, 32)))
is('000000ff|ffff|00FF||000000ff|0000FFFF', bit.tohex(255), bit.tohex(-1, 4), bit.tohex(255, -4), bit.tohex(1, 0),
  bit.tohex(255, 99), bit.tohex(65535, -2147483648))

-- The same through variables, whose types the compiler cannot know.
local function apply(name, ...) return bit[name](...) end
is('2|-1|6|256|1', apply('band', 6, '3'), apply('bnot', 0), apply('bxor', 5, 3), apply('lshift', '1', 8), apply('tobit', 2 ^ 40 + 1))

fails("bad argument #1 to '?' (number expected, got no value)", bit.band)
fails("bad argument #3 to '?' (number expected, got table)", bit.bor, 1, 'x', {})
fails("bad argument #2 to '?' (number expected, got no value)", bit.lshift, 1)
fails("bad argument #2 to '?' (number expected, got nil)", bit.tohex, 1, nil)
fails("bad argument #2 to 'band' (number expected, got string)", function() local _ = bit.band(1, 'x') end)
