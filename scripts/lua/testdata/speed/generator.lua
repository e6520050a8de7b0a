local total = 0
for n in coroutine.wrap(function() for i = 1, tonumber(ARGV[1]) do coroutine.yield(i) end end) do total = total + n end
return total
