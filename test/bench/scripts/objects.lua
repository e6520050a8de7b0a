-- bench 2x: 0 100
-- Runs transfers through objects with methods, and sums them up with closures.
local Account = {}
Account.__index = Account

function Account.new(balance) return setmetatable({balance = balance, listeners = {}}, Account) end

function Account:listen(listener) self.listeners[#self.listeners + 1] = listener end

function Account:add(amount)
  self.balance = self.balance + amount
  for _, listener in ipairs(self.listeners) do
    listener(amount)
  end
end

function Account:transfer(to, amount)
  if self.balance < amount then
    return false
  end
  self:add(-amount)
  to:add(amount)
  return true
end

local accounts, volume, refused = {}, 0, 0
for i = 1, 10 do
  accounts[i] = Account.new(i * 20)
  accounts[i]:listen(function(amount) volume = volume + math.abs(amount) end)
end
for i = 1, tonumber(ARGV[1]) do
  if not accounts[i % 10 + 1]:transfer(accounts[i * 7 % 10 + 1], i % 50) then
    refused = refused + 1
  end
end
return {volume, refused}
