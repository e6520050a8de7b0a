local elements = {'a', 'a', 'b', '.', '.', '*', '*', '+', '-', '?', '(', ')', '(.)', '(a*)', '(%w+)', '()', '^', '$', '%a', '%d', '%s',
  '%W', '%z', '%', '%1', '%2', '%b()', '%f[%w]', '%f[^a]', '[ab]', '[^a]', '[a-c%d]', '[', ']', '%.', ' ', '1', '\0'}
local letters = {'a', 'a', 'a', 'b', 'b', 'c', '1', ' ', '(', ')', '.', '-', ']', '^', '\0', '\200'}
local function all(text, pattern)
  local found = {}
  for a, b in text:gmatch(pattern) do found[#found + 1] = line(a, b) end
  return unpack(found)
end
for _ = 1, 150 do
  local text, pattern = join(letters, 10), join(elements, 5)
  try(string.find, text, pattern, random(9) - 4, random(8) == 1)
  try(string.find, text:rep(random(12)) .. pattern, pick({pattern, join(letters, 3)}), random(30) - 10, random(2) == 1)
  try(string.match, text, pattern)
  try(all, text, pattern)
  try(string.gsub, text, pattern, pick({join({'x', '%0', '%1', '%2', '%%', '%'}, 3), line, {a = 1, b = false}}), random(9) - 1)
  try(pick({string.sub, string.byte}), text, random(21) - 11, random(21) - 11)
  try(string.rep, join(letters, 2), random(80) - 4)
  try(string.char, random(270) - 5, pick({0, 1.5, '65'}), random(255))
end
