local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end
local function size(t) return t[1] and 1 + size(t[1]) + size(t[2]) or 1 end
local kept, total = tree(12), 0
for _ = 1, tonumber(ARGV[1]) / 10 do total = total + size(tree(8)) end
return total + size(kept)
