is('2|2', ('a.b.c'):find('.', 1, true))
is('4|4', ('a.b.c'):find('%.', 3))
is('1|0', ('abc'):find(''))
is('4|3', ('abc'):find('', 10))
is('3|3', ('abc'):find('c', -1))
is('1|1', ('abc'):find('a', -10))
is('nil', ('abc'):find('abcd'))
is('1|3|k|v', ('k=v'):find('(%w)=(%w)'))
is('2|3', ('a)]'):find(')]'))
is('2|3', string.find(1234, 23))

-- A pattern ends at a zero byte, but plain text does not.
is('2|4', ('xa\0.'):find('a\0.'))
is('a', ('xab'):match('a\0z'))
is('2|2', ('a\0b'):find('%z'))

local haystack = ('a'):rep(50000)
is('49901|50001', (haystack .. 'b'):find(('a'):rep(100) .. 'b', 1, true))
for at = 8180, 8200 do
  is((at + 1) .. '|' .. (at + 6), (haystack:sub(1, at) .. 'needle' .. haystack):find('needle'))
end
is('1|50000', haystack:find('^a*.?$'))
is('1|50000', haystack:find('^a-.?$'))
is('nil', haystack:find('^a*b'))

is('user|42|name', ('user:42:name'):match('^(%a+):(%d+):(.*)$'))
is('pad ded', ('  pad ded  '):match('^%s*(.-)%s*$'))
is('2|3', ('abc'):match('()b()'))
is('nil', ('abc'):match('^b'))
is('b', ('abc'):match('^b', 2))
is('a><b', ('<a><b>'):match('<(.*)>'))
is('a', ('<a><b>'):match('<(.-)>'))
is('color|colour', ('color'):match('colou?r'), ('colour'):match('colou?r'))
is('aa|ab', ('aaab'):match('(a*)(a.)'))
is('abc|ab|b|c', ('abc'):match('((a(b))(c))'))
is('a$b|a^b|*a|$$', ('a$b'):match('a$b'), ('a^b'):match('a^b'), ('*a'):match('*a'), ('$$'):match('$*'))
is('a+', ('aa+'):match('a?+'))

local counts = {}
for class in ('acdlpsuwxzACDLPSUWXZgq.'):gmatch('.') do
  local n = 0
  for code = 0, 255 do
    n = n + (string.char(code):find('%' .. class) and 1 or 0)
  end
  counts[#counts + 1] = n
end
is('52|33|10|26|32|6|26|62|22|1|204|223|246|230|224|250|230|194|234|255|1|1|1', unpack(counts))

is(']^|-|42|]|-a|b', ('a-z]^'):match('[%]^]+'), ('x-y'):match('[a%-]'), ('hello42'):match('[^%l]+'), ('a]'):match('[]]'),
  ('b-a'):match('[a-]+'), (']b'):match('[^]]'))
is('nil', ('m'):match('[z-a]'))
is('\200\255', ('a\200\255'):match('[\128-\255]+'))

is('(a(b)c)|"x"|nil', ('f(a(b)c)d'):match('%b()'), ('a"x"y"'):match('%b""'), ('(()'):match('^%b()'))
is('ab|nil|nil', ('abab'):match('(ab)%1'), ('abac'):match('^(ab)%1'), ('aa'):match('()%1'))
is('"|it', ('say "it" now'):match('(["\'])(.-)%1'))
is('6|8', ('THEN THE end'):find('%f[%a]THE%f[%A]'))
is('4|3', ('abc'):find('%f[%z]'))

fails("malformed pattern (missing ']')", string.match, 'a', '[a')
fails("malformed pattern (missing ']')", string.match, 'a', '[]')
fails("malformed pattern (missing ']')", string.match, 'a', '[^%]')
fails("malformed pattern (ends with '%')", string.match, 'a', 'a%')
fails('unfinished capture', string.match, 'a', '(a')
fails('invalid pattern capture', string.match, 'a', 'a)')
fails('invalid capture index', string.match, 'a', '%0')
fails('invalid capture index', string.match, 'a', '(a%1)')
fails('invalid capture index', string.match, 'a', '(a)%2')
fails('unbalanced pattern', string.match, 'a', '%b(')
fails("missing '[' after '%f' in pattern", string.match, 'a', '%fa')
fails('too many captures', string.match, 'a', ('()'):rep(33))
is('32', select('#', ('a'):match(('()'):rep(32))))

-- A fault counts only once a match reaches it.
is('nil', ('b'):match('a['))
is('x|1', ('a'):gsub('(a', 'x'))

local function all(text, pattern)
  local found = {}
  for a, b in text:gmatch(pattern) do found[#found + 1] = a .. (b and '=' .. b or '') end
  return unpack(found)
end
is('red|green', all('red green', '%a+'))
is('a=1|bb=22|c=', all('a=1&bb=22&c=', '(%w+)=(%w*)'))
is('x|||y|', all('x,,y', '[^,]*'))
is('1|2|3', all('ab', '()'))
is('^a|^a', all('^a^a', '^a'))
is('nil', ('^a^a'):match('^a'))
local step = string.gfind('ab', '.')
is('a|b', step(), step())
is('', step())
is('', step())

is('a_b_c|2', ('a b c'):gsub(' ', '_'))
is('a_b c|1', ('a b c'):gsub(' ', '_', 1))
is('a b|0', ('a b'):gsub(' ', '_', -1))
is('-a-b-c-|4', ('abc'):gsub('', '-'))
is('-a--c-|4', ('abc'):gsub('b*', '-'))
is('baa|1', ('aaa'):gsub('^a', 'b'))
is('-aa|1', ('aa'):gsub('^', '-'))
is('v=k|1', ('k=v'):gsub('(%w)=(%w)', '%2=%1'))
is('aabb|2', ('ab'):gsub('%w', '%0%1'))
is('5%x|1', ('5'):gsub('%d', '%1%%%x'))
is('\0|1', ('5'):gsub('%d', '%'))
is('1a2b3|3', ('ab'):gsub('()', '%1'))
is('1.51.5|2', ('ab'):gsub('.', 1.5))
is('string', type((string.gsub(12, 'x', ''))))
is('1 $y $z|3', ('$x $y $z'):gsub('%$(%w)', {x = 1, y = false}))
is('AB|2', ('ab'):gsub('.', setmetatable({}, {__index = function(_, key) return key:upper() end})))
is('xb|2', ('ab'):gsub('().', {'x'}))
is('2 2 6|3', ('1 2 3'):gsub('%d', function(d) if d ~= '2' then return d * 2 end end))
is('[b.a.][d.c.]|2', ('abcd'):gsub('(.)(.)', function(a, b) return '[' .. (b .. a):gsub('(.)', '%1.') .. ']' end))
is('150000|50000', #haystack:gsub('a', 'xyz'), select(2, haystack:gsub('a', '')))
fails('invalid capture index', string.gsub, 'a', 'a', '%2')
fails('invalid replacement value (a table)', string.gsub, 'a', 'a', function() return {} end)
fails('invalid replacement value (a boolean)', string.gsub, 'a', 'a', {a = true})
fails("bad argument #3 to '?' (string/function/table expected)", string.gsub, 'a', 'a')
fails('from inside', string.gsub, 'a', 'a', function() error('from inside') end)

-- More patterns than a worker keeps.
for i = 1, 1500 do
  assert(('<' .. i .. '>'):match('^<(' .. i .. ')%p$') == tostring(i))
end

-- gmatch and gsub work ahead in batches, which must not show.
for _, n in ipairs({7, 8, 9, 40, 72, 73, 200}) do
  local text, seen = ('ab1 '):rep(n), 0
  for at, letters, digit in text:gmatch('()(%a+)(%d)') do
    is(seen * 4 + 1 .. '|ab|1', at, letters, digit)
    seen = seen + 1
  end
  for _ in text:gmatch('%a+') do seen = seen - 1 end
  is('0', seen)
  is(('ba1 '):rep(n - 1) .. 'ab1 |' .. n - 1, text:gsub('(%a)(%a)', function(a, b) return b .. a end, n - 1))
end
is('32', select('#', ('a'):gmatch(('()'):rep(32))()))
is('x', ('x' .. ('a'):rep(60)):gmatch(('a?'):rep(60) .. 'x')())
is('b|' .. haystack .. '|c', all('b ' .. haystack .. ' c', '%a+'))
fails('unfinished capture', ('a'):gmatch('(a'))
fails("malformed pattern (missing ']')", ('a'):gmatch('a['))
local calls = 0
fails('invalid replacement value (a table)', string.gsub, 'abc', '.', function(c)
  calls = calls + 1
  return c == 'b' and {} or c
end)
is('2', calls)
is('AB|2', ('ab'):gsub('.', string.upper))
is('3|3|nil|nil|200|2', ('a:b'):find('b'), ('a:b'):find('b', -1, true), ('a:b'):find('b', 4), ('a:b'):find('x'),
  (('a'):rep(199) .. '.'):find('.', 1, true), (('ab'):find('.', 2)))
