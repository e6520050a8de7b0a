local Base = {}
Base.__index = Base
function Base:name() return "base:" .. self.id end
local Sub = setmetatable({}, Base)
Sub.__index = Sub
eq(setmetatable({id = 7}, Sub):name(), "base:7")

local log = {}
local proxy = setmetatable({"one", kept = 1}, {
  __index = function(_, k) return "<" .. tostring(k) .. ">" end,
  __newindex = function(_, k, v) log[#log + 1] = k .. "=" .. v end,
})
proxy.kept, proxy[1] = 2, nil
proxy.kept = nil
proxy.kept = 3
proxy[1] = 4
eq(list(proxy.kept, proxy[1], proxy[nil], unpack(log)), "<kept> <1> <nil> kept=3 1=4")
local store = {}
setmetatable({}, {__newindex = store}).x = 1
eq(store.x, 1)

local mt = {}
for _, op in ipairs({"add", "sub", "mul", "div", "mod", "pow", "concat"}) do
  mt["__" .. op] = function(a, b) return op .. ":" .. type(a) .. ":" .. type(b) end
end
mt.__unm = function() return "unm" end
mt.__call = function(self, ...) return self, ... end
mt.__tostring = function() return "shown" end
mt.__len = function() return 99 end
local o = setmetatable({}, mt)
eq(list(o + 1, 1 - o, o * o, "2" / o, o % nil, 2 ^ o, -o, #o), "add:table:number sub:number:table mul:table:table div:string:table mod:table:nil pow:number:table unm 0")
eq(list(1 .. o, "a" .. "b" .. o, o .. 1 .. 2), "concat:number:table aconcat:string:table concat:table:string")
eq(list(o(1, 2)), "shown 1 2")
eq(list((function() return o(3) end)()), "shown 3")
eq(list(pcall(o, 4)), "true shown 4")
eq(setmetatable({}, {__add = o}) + 1, o)

local ordered = {__eq = function(a, b) return a.v == b.v end, __lt = function(a, b) return a.v < b.v and 1 or nil end}
local function new(v) return setmetatable({v = v}, ordered) end
eq(list(new(1) == new(1), new(1) ~= new(2), new(1) == {v = 1}, new(1) < new(2), new(1) > new(2), new(1) <= new(1), new(1) >= new(2)),
  "true true false true false true false")
ordered.__le = function() return "le" end
eq(new(2) <= new(1), true)
eq(new(1) == setmetatable({v = 1}, {__eq = function() return true end}), false)

local Vector = {}
Vector.__add = function(a, b) return setmetatable({a[1] + b[1]}, Vector) end
local sum = setmetatable({0}, Vector)
for i = 1, 20 do sum = (sum + {i}) + (setmetatable({1}, Vector) + {0}) end
eq(sum[1], 230)

local locked = setmetatable({}, {__metatable = "locked"})
eq(list(getmetatable(locked), getmetatable(1), getmetatable("").__index == string), "locked nil true")
fails(function() setmetatable(locked, {}) end, "cannot change a protected metatable")
local loop = {}
setmetatable(loop, {__index = loop, __newindex = loop})
fails(function() return loop.x end, "loop in gettable")
fails(function() loop.x = 1 end, "loop in settable")
fails(function() return setmetatable({}, {__index = 5}).x end, "attempt to index a number value")
fails(function() return o < o end, "attempt to compare two table values")

local function churn() for i = 1, 3 do local _ = {i} end end
local values, keys, held = setmetatable({}, {__mode = "v"}), setmetatable({}, {__mode = "k"}), {}
local function fill() values[1], values[2], values.gone, values.text, keys[{}], keys[held] = {}, held, {}, "a" .. 1, 1, 2 end
fill()
churn()
collectgarbage()
eq(list(values[1], values[2] == held, values.gone, values.text, next(keys) == held, next(keys, held)), "nil true nil a1 true nil")
