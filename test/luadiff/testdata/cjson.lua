local noise = {'{', '}', '[', ']', ':', ',', '"', ' ', '0', '1', '9', '-', '+', '.', 'e', 'x', 'p', 'true', 'null', 'nan', 'Inf', '\\',
  '\\u', 'd83d', '\\ude00', '\\n', '\0', '\200'}
local function document(depth)
  local kind, items = random(depth > 2 and 4 or 7), {}
  if kind == 1 then return '"' .. join({'a', 'long text', '\\n', '\\/', '\\u00e9', '\\ud83d\\ude00', '\127'}, 4) .. '"' end
  if kind == 2 then return string.format(pick({'%.17g', '%.3f', '%g'}), number()) end
  if kind == 3 then return pick({'true', 'false', 'null'}) end
  if kind == 4 then return random(10) - 1 .. join({'0', '7', '12345', '.', 'e', '-', 'x'}, 4) end
  for i = 1, random(5) - 1 do items[i] = (kind == 5 and '"k' .. random(5) .. '" : ' or '') .. document(depth + 1) end
  return (kind == 5 and '{%s}' or '[%s]'):format(table.concat(items, ','))
end
local json = cjson.new()
for _ = 1, 150 do
  json.decode_invalid_numbers(random(4) > 1)
  json.encode_invalid_numbers(pick({'on', 'off', 'null'}))
  json.encode_number_precision(pick({14, random(14)}))
  local text = document(0)
  local cut = random(#text)
  try(json.decode, text)
  try(json.decode, text:sub(1, cut - 1) .. join(noise, 2) .. text:sub(cut + random(2) - 1))
  try(json.decode, join(noise, 5))
  try(json.encode, {number(), join(noise, 6), {[pick({'k/', 0, 2, 10, 11, 1.5, true})] = number()}})
end
