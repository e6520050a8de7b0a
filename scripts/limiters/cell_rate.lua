-- The generic cell rate algorithm: burst at once, then count in each period, evenly spaced.
--
-- Its theoretical arrival time is kept as the requests still owed at a moment, less the part of the
-- next one that is already paid, in units of 1/period. A rounded interval would admit too many or too few.
local function cell_rate(burst, count, period_ms, cost)
  local since, owed, paid = restore('cr')
  if not since then return foreign() end
  local period, at = period_ms * 1000, math.max(now_us, since)
  paid = math.min(paid, period) + (at - since) * count
  local settled = math.floor(paid / period)
  owed, paid = owed - settled, paid - settled * period
  if owed <= 0 then at, owed, paid = now_us, 0, 0 end

  local function wait_for(requests)
    return math.ceil((at - now_us + math.ceil((requests * period - paid) / count)) / 1000)
  end

  if owed + cost > burst then
    return verdict(false, burst - owed, cost > burst and NEVER or wait_for(owed + cost - burst), wait_for(owed))
  end
  owed = owed + cost
  local reset = wait_for(owed)
  if cost > 0 then save('cr', at, owed, paid, reset) end
  return verdict(true, burst - owed, 0, reset)
end

