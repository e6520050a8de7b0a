local length, line = 0, ""
for i = 1, tonumber(ARGV[1]) do
  local key = "tenant:" .. ARGV[1] .. ":bucket:" .. "name"
  line = i % 20 == 0 and "" or line .. key
  length = length + #line
end
return length
