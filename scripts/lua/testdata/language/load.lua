eq(loadstring("return 6 * 7")(), 42)
eq(list(loadstring("local a, b = ... return b .. 'literal', a")("x", "y")), "yliteral x")
local t = {["made" .. "here"] = 1}
eq(loadstring("return (...).madehere")(t), 1)
for i = 1, 3 do eq(loadstring("return function(x) return {fresh = x} end")()(i).fresh, i) end

local pieces = {"return ", 1, " + 2"}
local at = 0
eq(load(function() at = at + 1 return pieces[at] end)(), 3)

eq(list(pcall(loadstring("\nerror('here')"))), "false [string \"...\"]:2: here")
eq(list(pcall(loadstring("error('here')", "=name"))), "false name:1: here")
eq(list(pcall(loadstring("error('here')", "@file.lua"))), "false file.lua:1: here")
eq(list(pcall(loadstring("error('a long line of source text that has to be cut short')"))),
  "false [string \"error('a long line of source text that has ...\"]:1: a long line of source text that has to be cut short")

local function refuses(source, message)
  local f, got = loadstring(source, "=s")
  if f or got ~= message then error("got " .. tostring(got), 2) end
end
refuses("return 7 // 2", "s:1: unexpected symbol near '/'")
refuses("goto done", "s:1: '=' expected near 'done'")
refuses("return 1 != 2", "s:1: '<eof>' expected near '!'")
refuses("return 1 return 2", "s:1: '<eof>' expected near 'return'")
refuses("break", "s:1: no loop to break near '<eof>'")
refuses("if x then\n\n", "s:3: 'end' expected (to close 'if' at line 1) near '<eof>'")
refuses("x = {1, 2", "s:1: '}' expected near '<eof>'")
refuses("x = 'abc\n", "s:1: unfinished string near ''abc'")
refuses("x = 'abc\\", "s:1: unfinished string near '<eof>'")
refuses("x = '\\300'", "s:1: escape sequence too large near '''")
refuses("x = [[", "s:1: unfinished long string near '<eof>'")
refuses("--[[\r\n", "s:2: unfinished long comment near '<eof>'")
refuses("x = [=", "s:1: invalid long string delimiter near '[='")
refuses("x = 1.2.3", "s:1: malformed number near '1.2.3'")
refuses("x = \1", "s:1: unexpected symbol near 'char(1)'")
refuses("(x) = 1", "s:1: syntax error near '='")
refuses("f\n(x)", "s:2: ambiguous syntax (function call x new statement) near '('")
refuses("x:y + 1", "s:1: function arguments expected near '+'")
refuses("for x do end", "s:1: '=' or 'in' expected near 'do'")
refuses("local 1", "s:1: '<name>' expected near '1'")
refuses("function f(a,) end", "s:1: <name> or '...' expected near ')'")
refuses("function f() return ... end", "s:1: cannot use '...' outside a vararg function near '...'")

local function repeated(text, n) local s = "" for _ = 1, n do s = s .. text end return s end
refuses("x = " .. repeated("(", 250), "s:1: chunk has too many syntax levels")
refuses(repeated("local a ", 201), "s:1: main function has more than 200 local variables")
