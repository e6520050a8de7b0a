-- bench 2x: 0 5
-- Counts the words of a text, and fills in a template with the counts.
local text = string.rep('The quick brown fox jumps over the lazy dog, and THE dog sleeps on. ', ARGV[1])
local counts = {}
for word in string.gmatch(string.lower(text), '%a+') do
  counts[word] = (counts[word] or 0) + 1
end
local summary = string.gsub('the: {the}, dog: {dog}, cat: {cat}', '{(%w+)}', counts)
local title = string.gsub(text:sub(1, 43), '(%a)(%w*)', function(first, rest) return first:upper() .. rest end)
return {summary, title}
