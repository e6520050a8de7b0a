-- bench 1.5x: 1 catalogue
-- Changes one price in a JSON document of about 15 KB.
local stored = redis.call('GET', KEYS[1])
local items = {}
if stored then
  items = cjson.decode(stored)
else
  for i = 1, 100 do
    items[i] = {
      id = 100000 + i, name = 'Product number ' .. i, price = i * 1.25, active = i % 2 == 0, tags = {'new', 'sale', 'group' .. i % 7},
      about = 'A "useful" thing, see https://example.com/p/' .. i,
    }
  end
end
items[50].price = items[50].price % 100 + 0.25
redis.call('SET', KEYS[1], cjson.encode(items))
return #items
