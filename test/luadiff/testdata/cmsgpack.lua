local function value(depth)
  local kind, t = random(depth > 2 and 3 or 5), {}
  if kind == 1 then return number() end
  if kind == 2 then return ('s'):rep(pick({0, 3, 31, 32})) end
  if kind == 3 then return random(2) == 1 end
  if kind == 4 then return {[pick({'key', 0, 2, 1.5, true})] = value(depth + 1)} end
  for i = 1, pick({0, 1, 3, 6}) do t[i] = value(depth + 1) end
  return t
end
for _ = 1, 100 do
  local v = value(0)
  local data = cmsgpack.pack(v, number())
  local cut = random(#data)
  try(cmsgpack.pack, v)
  try(cmsgpack.unpack, data)
  try(cmsgpack.unpack_limit, data, random(3) - 1, random(3) - 1)
  try(cmsgpack.unpack, data:sub(1, cut))
  try(cmsgpack.unpack_one, data:sub(1, cut - 1) .. string.char(pick({0xc0, random(256) - 1})) .. data:sub(cut + 1))
end
