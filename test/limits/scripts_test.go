//go:build linux

package limits

import "encoding/binary"

func eval(source string) sender { return call("eval", source, "0") }

func scriptLimits() []excess {
	const brief, noMemory, noTime = "--script-timeout 50ms", "memory", "script-timeout"
	return []excess{
		{"Time of a script", brief, eval("while true do pcall(function() while true do end end) end"), noTime},
		{"Time of a script", brief, eval("return string.find(string.rep('a', 1e5), '.-.-.-.-b')"), noTime},
		{"Time of a script", brief, eval("local function f() return f() end f()"), noTime},
		{"Memory of a script", "", eval("return string.rep('x', 2e9)"), noMemory},
		{"Memory of a script", "", eval("local s = 'x' while true do s = s .. s end"), noMemory},
		{"Memory of a script", "", eval("local s = string.rep('x', 1e5) return (s:gsub('.', s))"), noMemory},
		{"Memory of a script", "", eval("return table.concat({1, 2, 3, 4, 5, 6, 7, 8, 9}, string.rep('x', 1e7))"), noMemory},
		{"Memory of a script", "", eval("local t = {1} for i = 1, 60 do t = {t, t} end return t"), noMemory},
		{"Memory of a script", "", eval("local t = {1} for i = 1, 60 do t = {t, t} end return cjson.encode(t)"), noMemory},
		{"Memory of a script", "", eval("local t = {} for i = 1, 99 do t[i] = t end return cmsgpack.pack(t)"), noMemory},
		{"Memory of a script", "", eval("local t = {} while true do t[#t + 1] = coroutine.wrap(function() coroutine.yield() end) t[#t]() end"), noMemory},
		{"Memory of a script", "", eval("redis.call('setrange', 'k', 1e6, 'x') local t = {} for i = 1, 5000 do t[i] = 'k' end return #redis.call('mget', unpack(t))"), noMemory},
		{"Source of a script or library", "", eval(times(1<<20+1, " ")), "over the limit of 1048576"},
		{"Nesting in source", "", eval("return " + times(300_000, "(")), "too many syntax levels"},
		{"Operators or `elseif`s in one chain", "", eval("return 1" + times(300_000, "+1")), "too "},
		{"Locals of a function", "", eval(times(201, "local a# ")), "200 local variables"},
		{"Depth of calls", "", eval("local function f() return 1 + f() end return f()"), "stack overflow"},
		{"Values of one library call", "", eval("return unpack({}, 1, 1e9)"), "too many results"},
		{"A Lua pattern", "", eval("return string.find('a', string.rep('a?', 1e5))"), "too complex"},
		{"A Lua pattern", "", eval("return string.find('a', string.rep('()', 33))"), "too many captures"},
		{"Width or precision in `string.format`", "", eval("return string.format('%999999999d', 1)"), "too long"},
		{"Nesting in `cjson`", "", eval("cjson.decode(string.rep('[', 1e7))"), "nested"},
		{"Nesting in `cjson`", "", eval("local t = {} t[1] = t cjson.encode(t)"), "nesting"},
		{"Nesting in `cmsgpack`", "", eval(`cmsgpack.unpack(string.rep('\145', 1e7))`), "stack"},
		{"Nesting in a script's reply", "", eval("local t = {} t[1] = t return t"), "reached lua stack limit"},
		{"Loading a library", "", call("function", "load", "#!lua name=l\nwhile true do end"), "timeout"},
		{"Loading a library", "", call("function", "load", "#!lua name=l\nfor i = 1, 1e9 do redis.register_function('f' .. i, function() end) end"), "1000"},
	}
}

// module has one section, which starts with a count.
func module(section byte, count uint64, rest string) string {
	content := append(binary.AppendUvarint(nil, count), rest...)
	return "\x00asm\x01\x00\x00\x00" + string(binary.AppendUvarint([]byte{section}, uint64(len(content)))) + string(content)
}

func moduleLimits() []excess {
	const custom, types, imports, tables = 0, 1, 2, 4
	load := func(binary string) sender { return call("function", "load", binary) }
	return []excess{
		{"Size of a module", "", load(module(custom, 0, times(16<<20, "x"))), "16777216"},
		{"Functions, types, segments of either kind", "", load(module(types, 200_001, times(200_001, "\x60\x00\x00"))), "200000"},
		{"Imports, exports, globals", "", load(module(imports, 1001, times(1001, "\x00\x00\x00\x00"))), "1000"},
		{"Tables", "", load(module(tables, 1, "\x70\x00\xff\xff\xff\xff\x07")), "262144"},
	}
}
