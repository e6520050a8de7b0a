-- id hides a value's type from the compiler, so each case runs both with and without that proof.
local id = ({function(...) return ... end})[1]

eq(list(7 + 2, 7 - 2, 7 * 2, 7 / 2, 7 % 2, 7 ^ 2, -7), "9 5 14 3.5 1 49 -7")
local a, b = id(7, 2)
eq(list(a + b, a - b, a * b, a / b, a % b, a ^ b, -a), "9 5 14 3.5 1 49 -7")
a, b = id("7", " 0x2 ")
eq(list(a + b, a - b, a * b, a / b, a % b, a ^ b, -a), "9 5 14 3.5 1 49 -7")
eq(list(-7 % 3, 7 % -3, 5.5 % 2, -5.5 % 2), "2 -2 1.5 0.5")
eq(list(-2 ^ 2, 2 ^ 3 ^ 2, 2 ^ -1, 1 .. 2 + 3, 7 - 2 - 1, not 1 == 2, 10 ^ 308 == 1e308), "-4 512 0.5 15 4 false true")

local nan = id(0) / id(0)
eq(list(nan == nan, nan ~= nan, nan < nan, nan <= nan, nan > 1, not (nan >= 1)), "false true false false false true")
eq(type(nan + 1), "number")
eq(list(1 / 0, -1 / 0, 0 == id(0) * -1), "inf -inf true")
if nan < 1 or nan >= 1 then error("NaN is ordered") end

eq(list(a < b, a > b, "a" < "ab", "" < "a", "a\0" > "a", "10" < "9", "abcdefgh1" <= "abcdefgh2", "\200" > "a"), "false true true true true true true true")
eq(list("10" == 10, {} == {}, id("ab") == "a" .. id("b"), id(nil) == false, id(1) == true, id(id) == id), "false false true false false true")
local long = "0123456789"
for _ = 1, 5 do long = long .. long end
eq(list(long .. "a" == long .. "a", long .. "a" == long .. "b", long .. "a" < long .. "b", #long), "true false true 320")

eq(list(nil or "d", false or nil, 0 and "t", nil and 1, false and nil, 1 and nil or 5, not 0, not nil), "d nil t nil false 5 false true")
for _, x in ipairs({1, false}) do
  eq(x and 1 or 2.5, x == 1 and 1 or 2.5)
  eq((x and id(nil)) or (x or 3), x or 3)
  eq(not (x and x), not x)
end
eq(tonumber(id("x")) or 4, 4)

eq(list(3.0, 1e3, 0.1 + 0.2, 1 / 3, 99999999999999, 1e14, 1e15, 2 ^ 53, 0.0001, 0.00001, -12, 4294967296, 1e100),
  "3 1000 0.3 0.33333333333333 99999999999999 1e+14 1e+15 9.007199254741e+15 0.0001 1e-05 -12 4294967296 1e+100")
eq(id(0) * -1 .. "|" .. 0.5 .. -9 .. 1234567890123, "-0|0.5-91234567890123")
eq(list(tonumber("3e4"), tonumber("0x1F"), tonumber("  12  "), tonumber(".5"), tonumber("5."), tonumber("-.5e1"), tonumber("+7"), tonumber("12.25")),
  "30000 31 12 0.5 5 -5 7 12.25")
for _, bad in ipairs({"", " ", ".", "1e", "0x", "1 2", "1_0", "--1", "1.2.3", "abc", "1f", true, {}}) do eq(tonumber(bad), nil) end
eq(list(tonumber("ff", 16), tonumber("0xff", 16), tonumber("z", 36), tonumber("8", 8), tonumber(11, 2), tonumber("1e999")), "255 255 35 nil 3 inf")
eq(tonumber("12345678901234567890"), 12345678901234567890)

eq(list("\65\066\0671", "a\tb" == "a\9b", #"a\0b", [[
x]], [==[a]]b]=]c]==], 'q\'\"', "a\
b" == "a\nb"), "ABC1 true 3 x a]]b]=]c q'\" true") --[==[ a
comment ]==]

-- A local on the left is read after the right operand has run.
local late = 1
local function bump() late = 10 return 1 end
eq(late + bump(), 11)
