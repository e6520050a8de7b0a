local function turns(from, to, step)
  local seen = ""
  for i = from, to, step do seen = seen .. i .. "," end
  return seen
end
eq(turns(1, 3, 1), "1,2,3,")
eq(turns(10, 1, -4), "10,6,2,")
eq(turns(0, 1, 0.5), "0,0.5,1,")
eq(turns(1, 0, 1), "")
eq(turns(1, 2, 0), "")
eq(turns("1", "2", "1"), "1,2,")
eq(turns(1, 0 / 0, 1), "")
local n = 0
for i = 3, 1, -1 do n = n * 10 + i i = "changed" end
eq(n, 321)

n = 0
repeat n = n + 1 local done = n >= 4 until done
eq(n, 4)
while true do
  for _ = 1, 3 do break end
  n = n + 1
  if n == 6 then break elseif n > 6 then error("past the break") else n = n + 0 end
end
eq(n, 6)

local function grade(x)
  if x < 1 then return "low" elseif x < 2 and not (x == 1.5) then return "mid" elseif x == 1.5 or x == 9 then return "odd" end
  return "high"
end
eq(list(grade(0), grade(1), grade(1.5), grade(9), grade(3)), "low mid odd odd high")

local function squares(max, i) if i < max then return i + 1, i * i end end
local seen = ""
for i, square, extra in squares, 3, 0 do seen = seen .. list(i, square, extra) .. ";" end
eq(seen, "1 0 nil;2 1 nil;3 4 nil;")

seen = ""
for i, v, extra in ipairs({"a", false, "c", nil, "e"}) do seen = seen .. list(i, v, extra) .. ";" end
eq(seen, "1 a nil;2 false nil;3 c nil;")
seen = ""
for _, v in ipairs({[1] = "x", [2] = "y"}) do seen = seen .. v end
for k, v in next, {"p", "q"} do seen = seen .. k .. v end
for k in pairs({5, nil, 7}) do seen = seen .. k end
eq(seen, "xy1p2q13")

local growing = {1}
for i in ipairs(growing) do if i < 40 then growing[i + 1] = i end end
eq(#growing, 40)

-- The first value of a loop's counter is (start - step) + step, for integers too.
do
  local reach, seen = #"", {}
  for i = -reach, reach do seen[#seen + 1] = tostring(i) end
  for i = 16, 1, 1e300 do seen[#seen + 1] = tostring(i) end
  eq(list(unpack(seen)), "0 0")
end

-- Loops that count in integers give the values that adding up floats gives.
local function added(from, to, step)
  local seen, i = {}, from - step
  while #seen < 9 do
    i = i + step
    if not (step > 0 and i <= to or step <= 0 and i >= to) then break end
    seen[#seen + 1] = i
  end
  return seen
end
local function same(seen, want)
  eq(#seen, #want)
  for i = 1, #want do eq(seen[i], want[i]) eq(1 / seen[i], 1 / want[i]) end
end
local edges = {0, 1, -1, 3, -5, 0.1, -0.7, 1 - 2 ^ -53, 7.5, 2 ^ 49, 2 ^ 50 - 2, 2 ^ 53 - 2, -2 ^ 53, 1e17 + 16, 1e18, 1 / 0, -1 / 0, 0 / 0}
for _, to in ipairs(edges) do
  for _, from in ipairs(edges) do
    for _, step in ipairs(edges) do
      local seen = {}
      for i = from, to, step do
        if #seen == 9 then break end
        seen[#seen + 1] = i
      end
      same(seen, added(from, to, step))
    end
  end
  local seen, letters = {}, {"a", "b"}
  for i = -2, to, 2 do
    if #seen == 9 then break end
    seen[#seen + 1] = i
    eq(letters[i], i == 2 and "b" or nil)
  end
  same(seen, added(-2, to, 2))
end
