local Account = {}
Account.__index = Account
function Account.new(balance) return setmetatable({balance = balance}, Account) end
function Account:deposit(amount) self.balance = self.balance + amount end
function Account:get() return self.balance end
local total = 0
for i = 1, tonumber(ARGV[1]) / 10 do
  local account = Account.new(i)
  for j = 1, 10 do account:deposit(j) end
  total = total + account:get()
end
return total
