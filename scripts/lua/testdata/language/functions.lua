local function three() return 1, 2, 3 end
local function none() end
eq(list(three()), "1 2 3")
eq(list((three())), "1")
eq(list(three(), three()), "1 1 2 3")
eq(list(none(), none()), "nil")
eq(#{three(), three()}, 4)
do
  local a, b, c, d = three()
  eq(list(a, b, c, d), "1 2 3 nil")
  a, b, c = 0, none()
  eq(list(a, b, c), "0 nil nil")
  a, b = b, a, error == nil
  eq(list(a, b), "nil 0")
end
eq(list((function() return 1, 2, 3, 4, 5, 6, 7, 8, 9, {} and 10 end)()), "1 2 3 4 5 6 7 8 9 10")

local function params(a, b, c) return c, b, a end
eq(list(params(1)), "nil nil 1")
eq(list(params(1, 2, 3, 4)), "3 2 1")

local function rest(first, ...)
  local a, b = ...
  return select("#", ...), first, a, b, (...), ...
end
eq(list(rest()), "0 nil nil nil nil")
eq(list(rest(1, 2)), "1 1 2 nil 2 2")
eq(list(rest(1, nil, 3, nil)), "3 1 nil 3 nil nil 3 nil")
eq(list(select(2, "a", "b", "c")), "b c")
eq(list(select(-1, "a", "b", "c")), "c")
eq(list(select(4, "a", "b", "c")), "")
eq(list(unpack({1, 2, 3}, 2, 4)), "2 3 nil")
local arg = "outer"
eq(list((function(_, ...) return arg.n, arg[1], arg[3] end)(0, "a", nil, "c")), "3 a c")
eq(list((function(...) return arg, ... end)(1)), "nil 1")
eq((function() return arg end)(), "outer")
do
  local big = {}
  for i = 1, 7000 do big[i] = i end
  local function count(...) return #{...}, select("#", ...), (select(7000, ...)) end
  eq(list(count(unpack(big))), "7000 7000 7000")
end

-- Each turn of a loop has its own variables; closures made together share theirs.
local adders = {}
for i = 1, 3 do adders[i] = function() i = i + 10 return i end end
eq(list(adders[1](), adders[1](), adders[2]()), "11 21 12")
local function cell(v) return function() return v end, function(x) v = x end end
local get, set = cell({"a"})
set({"b" .. #adders})
eq(get()[1], "b3")
local outer = 1
local function deep() return function() return function() outer = outer + 1 return outer end end end
eq(list(deep()()(), outer), "2 2")
local function again() again = 5 end
again()
eq(again, 5)

local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
eq(fib(15), 610)
local function depth(n) if n == 0 then return 0 end return 1 + depth(n - 1) end
eq(depth(15000), 15000)

local even, odd
function even(n) if n == 0 then return true end return odd(n - 1) end
function odd(n, ...) if n == 0 then return false end return even(n - 1, ...) end
eq(even(50001), false)
eq(list((function(...) return select(2, ...) end)(1, 2, 3)), "2 3")

local account = {inner = {total = 1}}
function account.inner:add(n) self.total = self.total + n return self end
eq(account.inner:add(2):add(3).total, 6)

-- A parameter's type comes from every call.
local function twice(x) return x + x end
eq(list(twice(2), twice("4"), twice(0.25)), "4 8 0.5")
local floor = math.floor
eq(list(floor(2.5), floor("3.5"), math.max(1, "9", 3), math.min(three()), math.max(0, three())), "2 3 9 1 3")
