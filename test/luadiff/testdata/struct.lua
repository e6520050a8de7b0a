local options = {'b', 'B', 'h', 'H', 'i', 'I', 'i3', 'I7', 'I12', 'l', 'L', 'T', 'f', 'd', 'x', 'c', 'c2', 'c0', 's', '>', '<', ' ', '!',
  '!2', '!3', 'q'}
local function operand()
  local n = number()
  return math.abs(n) < 2 ^ 63 and n or 1 -- C leaves the rest open.
end
for _ = 1, 200 do
  local format = join(options, 4)
  try(struct.size, format)
  try(struct.pack, format, operand(), operand(), pick({operand(), 'text'}))
  try(struct.unpack, format, 'ab' .. join({'\0', '\1', '\2', '3', '\127\128', '\255\255\255\255'}, 20), random(3))
end
