local concat = table.concat
is('|1b2.5|1, 2, 3|2-3||102', concat({}), concat({1, 'b', 2.5}), concat({1, 2, 3}, ', '), concat({1, 2, 3, 4}, '-', 2, 3),
  concat({1, 2}, '-', 3), concat({1, 2}, 0))
is('m z a|1e+15', concat({[-1] = 'm', [0] = 'z', 'a'}, ' ', -1, 1), concat({1e15}, nil, nil, nil))
fails("invalid value (table) at index 2 in table for 'concat'", concat, {1, {}, 3})
fails("invalid value (nil) at index 3 in table for 'concat'", concat, {1, 2}, ',', 1, 3)
fails("invalid value (nil) at index 1 in table for 'concat'", concat, setmetatable({}, {__index = {'a'}}), ',', 1, 1)
fails("bad argument #1 to '?' (table expected, got string)", concat, 'a')
fails("bad argument #2 to '?' (string expected, got table)", concat, {}, {})

local t = {'a', 'b', 'c', 'd', 'e'}
is('e|a|c|bd', table.remove(t), table.remove(t, 1), table.remove(t, 2), concat(t))
is('', table.remove(t, 3))
is('', table.remove(t, 0))
is('', table.remove({}))
local queue = {}
for i = 40, 1, -1 do queue[i] = i end
for i = 1, 40 do assert(table.remove(queue, 1) == i and #queue == 40 - i) end
assert(next(queue) == nil)

is('3|0|7.5|0', table.getn({1, 2, 3, n = 9}), table.maxn({}), table.maxn({1, [7.5] = 1, x = 2, ['9'] = 1}), table.maxn({[-1] = 1}))
fails("'setn' is obsolete", table.setn, {}, 1)

local seen = {}
is('', table.foreachi({'a', 'b', x = 'c'}, function(i, v) seen[#seen + 1] = i .. v end))
is('1a|2b', unpack(seen))
is('false', table.foreachi({1, 2, 3}, function(i) if i == 2 then return false, 'dropped' end end))
is('xc', table.foreach({'a', x = 'c'}, function(k, v) if v == 'c' then return k .. v end end))
local sum, map = 0, {}
for i = 1, 30 do map['k' .. i] = i end
is('', table.foreach(map, function(k, v) sum, map[k] = sum + v, nil end))
is('465|nil', sum, next(map))
fails("bad argument #2 to '?' (function expected, got no value)", table.foreach, {})
