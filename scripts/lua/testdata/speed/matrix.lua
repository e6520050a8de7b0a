local n = math.floor(math.sqrt(ARGV[1]))
local a, product = {}, {}
for i = 1, n do
  a[i] = {}
  for j = 1, n do a[i][j] = i + j end
end
for i = 1, n do
  local row = {}
  for j = 1, n do
    local sum = 0
    for k = 1, n do sum = sum + a[i][k] * a[k][j] end
    row[j] = sum
  end
  product[i] = row
end
return product[n][n]
