local co = coroutine.create(function(a, b)
  local kept = {a .. b}
  local c = coroutine.yield(a + b)
  local d, e = coroutine.yield(c * 2, nil)
  return kept[1], d, e
end)
eq(list(type(co), coroutine.status(co), coroutine.running()), "thread suspended nil")
eq(list(coroutine.resume(co, 1, 2)), "true 3")
eq(list(coroutine.resume(co, 5)), "true 10 nil")
eq(list(coroutine.resume(co, "d")), "true 12 d nil")
eq(list(coroutine.status(co), coroutine.resume(co)), "dead false cannot resume dead coroutine")

local function walk(tree)
  if tree then walk(tree[1]) coroutine.yield(tree[2]) walk(tree[3]) end
end
local seen = ""
for v in coroutine.wrap(function() walk({{false, "a"}, "b", {{false, "c"}, "d"}}) end) do seen = seen .. v end
eq(seen, "abcd")

local outer
outer = coroutine.create(function()
  local mine = {"outer"}
  local inner = coroutine.create(function()
    coroutine.yield(coroutine.status(outer), select(2, coroutine.resume(outer)))
    return coroutine.resume(coroutine.running())
  end)
  coroutine.yield(inner, coroutine.resume(inner))
  return mine[1]
end)
local _, inner, _, state, message = coroutine.resume(outer)
eq(list(state, message), "normal cannot resume normal coroutine")
eq(list(coroutine.resume(inner)), "true false cannot resume running coroutine")
eq(list(coroutine.resume(outer)), "true outer")

local failing = coroutine.create(function() local x = nil return x.y end)
eq(list(coroutine.resume(failing)), "false user_script:35: attempt to index local 'x' (a nil value)")
fails(function() coroutine.wrap(function() error("inside", 0) end)() end, "inside")
fails(function() local f = coroutine.wrap(function() end) f() f() end, "cannot resume dead coroutine")
fails(function() coroutine.create(type) end, "bad argument #1 to 'create' (Lua function expected)")
fails(function() coroutine.resume(1) end, "bad argument #1 to 'resume' (coroutine expected)")
eq(list(pcall(coroutine.yield)), "false attempt to yield across metamethod/C-call boundary")
eq(list(coroutine.wrap(function() return pcall(coroutine.yield) end)()), "false attempt to yield across metamethod/C-call boundary")

local function deep(n) if n == 0 then return coroutine.yield("bottom") end return 1 + deep(n - 1) end
local diver = coroutine.wrap(deep)
eq(diver(3000), "bottom")
eq(diver(1), 3001)

-- Coroutines that are dropped while suspended are collected.
local counters = {}
for i = 1, 60 do
  counters[i % 5] = coroutine.wrap(function() local box = {i} while true do box = {box[1] + 1} coroutine.yield(box[1]) end end)
  counters[i % 5]()
end
collectgarbage()
eq(list(counters[0](), counters[4]()), "62 61")
