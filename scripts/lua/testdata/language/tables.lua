local function count(t) local n = 0 for _ in pairs(t) do n = n + 1 end return n end

local t, key = {}, {}
t[1], t["1"], t[1.5], t[true], t[0], t[-1], t[key], t[2 ^ 53] = "n", "s", "h", "b", "z", "m", "t", "big"
eq(list(t[2 / 2], t[1 .. ""], t[1.5], t[true], t[t[0] and #"" * -1], t[-1], t[key], t[2 ^ 53], t[false], t[nil], t[0 / 0], t[1.25]),
  "n s h b z m t big nil nil nil nil")

eq(list(#{}, #{nil}, #{1, nil}, #{nil, 2}, #{1, nil, 3}, #{1, nil, 3, nil}, #{nil, nil, 3, nil}, #{[1] = 1, [2] = 2}, #{n = 1}), "0 0 1 2 3 1 0 2 0")
t = {1, nil, nil, 4}
eq(#t, 4)
t.x = 1
eq(#t, 1)
t = {}
for i = 40, 1, -1 do t[i] = i end
eq(#t, 40)
for _ = 1, 15 do t[#t] = nil end
eq(#t, 25)
t[10] = nil
eq(#t, 25)
t = {}
t[1], t[2], t[4] = 1, 2, 4
eq(#t, 4)

eq(list(unpack({[1] = "keyed", "positional"})), "positional")
eq(({x = 1, x = 2}).x, 2)
t = {1, 2, a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, i = 9, ["j" .. 1] = 10, unpack({3, 4})}
eq(list(#t, t.a, t.i, t.j1, count(t)), "4 1 9 10 14")
t = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, {19}}
eq(list(#t, t[19][1]), "19 19")

t = {}
for i = 1, 600 do t["k" .. i] = i t[i * 7] = {i} end
for i = 1, 600 do eq(t["k" .. i] + t[i * 7][1], 2 * i) end
for k in pairs(t) do if type(k) == "string" then t[k] = nil end end
eq(count(t), 600)
for k in next, t do t[k] = nil end
eq(next(t), nil)

-- A queue moves through the keys, and a cache keeps replacing them.
local queue, head = {}, 1
for tail = 1, 500 do
  queue[tail] = tail
  if tail > 20 then eq(queue[head], head) queue[head], head = nil, head + 1 end
end
eq(count(queue), 20)

-- One field name, at different places in different tables.
local shapes = {{x = 1, y = 2}, {y = 20, x = 10}, {y = 200}}
for _ = 1, 2 do for _, shape in ipairs(shapes) do shape.y = shape.y + (shape.x or 0) end end
eq(list(shapes[1].y, shapes[2].y, shapes[3].y, shapes[3].x), "4 40 200 nil")

t = {4, 5, 6}
local i = 1
i, t[i] = 2, "first"
t[1], t[2], t[3] = t[3], t[1], t[2]
eq(list(i, unpack(t)), "2 6 first 5")

t = {"b"}
table.insert(t, "d")
table.insert(t, 1, "a")
table.insert(t, 3, "c")
table.insert(t, 6, "f")
eq(list(unpack(t, 1, 6)), "a b c d nil f")
eq(list(next({7})), "1 7")
eq(list(next({k = 1}, "k" .. "")), "nil")
eq(list(rawget(t, 1), rawequal(t, t), rawequal("a", "a"), rawset(t, "z", 1) == t), "a true true true")
