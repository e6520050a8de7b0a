local function check(n) if n % 50 == 0 then error("refused") end return n end
local passed = 0
for i = 1, tonumber(ARGV[1]) do
  if pcall(check, i) then passed = passed + 1 end
end
return passed
