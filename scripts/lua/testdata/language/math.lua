eq(list(math.floor(-3.5), math.ceil(-3.5), math.abs(-2), math.sqrt(2), math.pow(2, 10), math.huge, math.pi), "-4 -3 2 1.4142135623731 1024 inf 3.1415926535898")
eq(list(math.fmod(-7, 3), math.modf(3.25)), "-1 3 0.25")
eq(list(math.modf(-math.huge)), "-inf -0")
eq(list(math.ldexp(0.5, 4), math.frexp(8)), "8 0.5 4")
eq(list(math.exp(1), math.log(10), math.log10(1000) == 3, math.log10(2)), "2.718281828459 2.302585092994 true 0.30102999566398")
eq(list(math.sin(1), math.cos(0), math.atan2(1, 1), math.deg(math.pi), math.rad(90), math.tanh(1)), "0.8414709848079 1 0.78539816339745 180 1.5707963267949 0.76159415595576")
for _, f in ipairs({math.floor, math.ceil, math.abs, math.sqrt, math.min, math.max}) do eq(f("1"), 1) end

for _ = 1, 50 do
  local fraction, die, range = math.random(), math.random(6), math.random(-2, 2)
  assert(fraction >= 0 and fraction < 1 and die >= 1 and die <= 6 and die % 1 == 0 and range >= -2 and range <= 2)
end
math.randomseed(7)
local first = math.random(1e9)
math.randomseed(7)
eq(math.random(1e9), first)

eq(math.fmod(-7, 3), -1) eq(math.fmod(7, -3), 1) eq(1 / math.fmod(-6, 3), -1 / 0) eq(math.fmod(7.5, 2), 1.5)
eq(math.fmod(-2 ^ 63, -1), 0) eq(math.fmod(2 ^ 63, 10), 8) eq(math.fmod(5, 1 / 0), 5)
