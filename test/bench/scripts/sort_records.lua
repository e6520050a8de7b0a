-- bench 2x: 0 100 __rand_int__
-- Ranks players by score, and by name within a score.
local players, seed = {}, ARGV[2] + 1
for i = 1, tonumber(ARGV[1]) do
  seed = seed * 16807 % 2147483647
  players[i] = {name = 'player' .. i, score = seed % 200}
end
table.sort(players, function(a, b)
  if a.score ~= b.score then
    return a.score > b.score
  end
  return a.name < b.name
end)
return {players[1].name, players[2].name, players[3].name}
