local function sorted(t, less)
  table.sort(t, less)
  return unpack(t)
end
is('', sorted({}))
is('-inf|-2|0|5|5|9.5|inf', sorted({5, -2, math.huge, 9.5, 0, 5, -math.huge}))
is('|1|10|100|9|a|a\0b', sorted({'10', '9', 'a\0b', '100', '', '1', 'a'}))
is('3|2|1', sorted({1, 3, 2}, function(a, b) return a > b end))
is('3|2|1', sorted({1, 3, 2}, function(a, b) return a > b and 0 or nil end))

local seed = 1
local function random(n)
  seed = seed * 16807 % 2147483647
  return seed % n
end
for _, n in ipairs({2, 3, 4, 5, 13, 100, 5000}) do
  local numbers, strings, sum = {}, {}, 0
  for i = 1, n do
    numbers[i] = random(n * 2) - n
    sum = sum + numbers[i]
  end
  for i = 1, math.min(n, 300) do strings[i] = 'same prefix ' .. random(n) end
  table.sort(numbers)
  table.sort(strings)
  for i = 1, n do
    assert(i == 1 or numbers[i - 1] <= numbers[i])
    sum = sum - numbers[i]
  end
  for i = 2, #strings do assert(strings[i - 1] <= strings[i]) end
  is(n .. '|0', #numbers, sum)
end

-- Ties, and the comparisons themselves, come in Lua 5.1's order.
local calls, words = {}, {}
for word in ('b1 a2 b3 c4 a5 b6 c7 a8 b9'):gmatch('%w+') do words[#words + 1] = word end
is('a5|a2|a8|b6|b1|b3|b9|c4|c7', sorted(words, function(a, b)
  calls[#calls + 1] = a:sub(2) .. b:sub(2)
  return a:sub(1, 1) < b:sub(1, 1)
end))
is('91 51 21 31 17 16 41 18 41 18 93 73 97 49 94 93 74 85 25 82 62 26 25 86', table.concat(calls, ' '))

local ranked = {__lt = function(a, b) return a.rank < b.rank end, __tostring = function(a) return a.rank end}
local objects = {}
for i = 1, 6 do objects[i] = setmetatable({rank = 'r' .. i * 5 % 7}, ranked) end
is('r1|r2|r3|r4|r5|r6', sorted(objects))

fails('attempt to compare string with number', table.sort, {1, 'a'})
fails('attempt to compare two table values', table.sort, {{}, {}})
fails('attempt to compare nil with number', table.sort, {1, nil, 3})
fails('invalid order function for sorting', table.sort, {1, 2, 3, 4, 5}, function() return true end)
fails('attempt to compare nil with number', table.sort, {1, 1, 1, 1, 1}, function(a, b) return a <= b end)
fails('from inside', table.sort, {1, 2}, function() error('from inside') end)
fails("bad argument #2 to '?' (function expected, got table)", table.sort, {}, {})

-- A comparator may empty the table, or make it move, and the values being compared stay alive.
local shrinking = {}
for i = 1, 20 do shrinking[i] = {'item ' .. i * 7 % 20} end
table.sort(shrinking, function(a, b)
  shrinking[random(20) + 1] = {'item ' .. random(20)}
  shrinking[#shrinking + 1] = {'item added'}
  return a ~= nil and b ~= nil and #a[1] < #b[1] and random(3) > 0
end)
for _, item in ipairs(shrinking) do assert(item[1]:find('^item ')) end
