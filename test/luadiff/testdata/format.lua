for _ = 1, 500 do
  local directive = '%' .. join({'-', '+', ' ', '#', '0'}, 3) .. pick({'', '', '1', '8', '25'}) .. pick({'', '', '.', '.1', '.6', '.20'})
  local verb = pick({'c', 'd', 'i', 'o', 'u', 'x', 'X', 'e', 'E', 'f', 'g', 'G', 'g', 's', 'q'})
  local n = number()
  if verb:find('[cdiouxX]') and math.abs(n) >= 2 ^ (verb == 'c' and 31 or 63) then n = 0 end -- C leaves these open.
  if directive:find('#') and verb:find('[gG]') and math.abs(n) == 999999.5 then n = 1 end -- glibc drops zeros here that C keeps.
  try(string.format, '<' .. directive .. verb .. '>', n)
end
