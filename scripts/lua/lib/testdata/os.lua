local start = os.clock()
while os.clock() == start do end
assert(os.clock() > start)
for name in pairs(os) do is('clock', name) end
