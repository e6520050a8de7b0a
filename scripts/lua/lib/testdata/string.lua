is('5|0|4', ('hello'):len(), (''):len(), string.len(1234))
is('3', #'a\0b')

local word = 'cascade'
is('asc|ade|cascade|||ca|de||as', word:sub(2, 4), word:sub(-3), word:sub(0), word:sub(0, 0), word:sub(5, 2),
  word:sub(-100, 2), word:sub(6, 100), word:sub(8), word:sub('2', '3'))
is('as|cascade|', word:sub(2.9, 3.9), word:sub(-2 ^ 53, 2 ^ 53), word:sub(1, -100))
is('23|string', string.sub(12345, 2, 3), type(string.sub(12345, 1)))
fails("bad argument #2 to '?' (number expected, got no value)", string.sub, 'a')
fails("bad argument #1 to '?' (string expected, got table)", string.sub, {}, 1)
fails("bad argument #1 to 'sub' (number expected, got table)", function() local _ = word:sub({}) end)
fails("bad argument #2 to 'sub' (number expected, got table)", function() local _ = string.sub(word, {}) end)

is('65', ('ABC'):byte())
is('65|66|67', ('ABC'):byte(1, -1))
is('67', ('ABC'):byte(-1))
is('', ('ABC'):byte(10))
is('', ('ABC'):byte(0))
is('', ('ABC'):byte(-10))
is('0|255', ('\0\255'):byte(-10, 10))
is('66|67|66', ('ABC'):byte(2, 3), ('ABC'):byte(3, nil), ('ABC'):byte(2, -2))
is('', ('ABC'):byte(3, 2))
is('7000', select('#', ('x'):rep(7000):byte(1, -1)))
fails('stack overflow (string slice too long)', string.byte, ('x'):rep(9000), 1, -1)

is('hi||\0\255', string.char(104, '105'), string.char(), string.char(0, 255.5))
fails("bad argument #2 to '?' (invalid value)", string.char, 1, 256)
fails("bad argument #1 to '?' (invalid value)", string.char, -1)

is('AZ@[`{\195\169\0|az@[`{\195\137\0', ('aZ@[`{\195\169\0'):upper(), ('aZ@[`{\195\137\0'):lower())
is('c\0ba|', ('ab\0c'):reverse(), (''):reverse())
is('ababab|||', ('ab'):rep(3), ('ab'):rep(0), ('ab'):rep(-1), (''):rep(1000))
is('000||', ('0'):rep(3), ('0'):rep(0), ('0'):rep(-1))
is('11', string.rep(1, 2.5))

-- Long strings are handled in pieces.
local long = ('abcdefg'):rep(20001)
is('140007|gabcdefg|cdefgabc', #long, long:sub(-8), long:sub(65537, 65544))
assert(long:upper() == ('ABCDEFG'):rep(20001) and long:upper():lower() == long)
assert(long:reverse() == ('gfedcba'):rep(20001))
assert(long:rep(3) == long .. long .. long)

assert(getmetatable('').__index == string)
fails('unable to dump given function', string.dump, string.len)
fails("bad argument #1 to '?' (function expected, got string)", string.dump, 'f')

for code = 0, 255 do
  local c = string.char(code)
  local upper = code >= 97 and code <= 122 and string.char(code - 32) or c
  local lower = code >= 65 and code <= 90 and string.char(code + 32) or c
  for _, n in ipairs({1, 9}) do
    assert(c:rep(n):upper() == upper:rep(n) and c:rep(n):lower() == lower:rep(n))
  end
end
local edges = ('@AZ[`az{\193\225'):rep(2000)
assert(edges:upper() == ('@AZ[`AZ{\193\225'):rep(2000) and edges:lower() == ('@az[`az{\193\225'):rep(2000))

-- In an error, the name of a field ends at a zero byte.
fails("attempt to index field 'a' (a nil value)", function() return ({})['a\0b'].c end)
