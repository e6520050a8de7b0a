local names = {'tobit', 'bnot', 'bswap', 'band', 'bor', 'bxor', 'lshift', 'rshift', 'arshift', 'rol', 'ror', 'tohex'}
for _ = 1, 100 do
  local a, b = number(), pick({number(), random(70) - 35, '12', 'x'})
  try(bit[pick(names)], a, b)
  try(function()
    return bit.tobit(a), bit.bnot(a), bit.band(a, b), bit.bor(a, b, 1), bit.bxor(a, b), bit.lshift(a, b), bit.rshift(a, b),
      bit.arshift(a, b), bit.rol(a, b), bit.ror(a, b)
  end)
end
