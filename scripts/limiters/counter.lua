-- The state of a limiter that counts is a string: a two-letter tag, a time and two numbers.

local LAYOUT, LAYOUT_SIZE = '<c2ddd', 26

-- Returns nothing if the key holds another value.
local function restore(tag)
  local state = redis.call('GET', key)
  if not state then return 0, 0, 0 end
  if #state ~= LAYOUT_SIZE then return end
  local found, since, a, b = struct.unpack(LAYOUT, state)
  if found == tag then return since, a, b end
end

local function save(tag, since, a, b, lifetime)
  redis.call('SET', key, struct.pack(LAYOUT, tag, since, a, b), 'PX', math.min(lifetime, AGES))
end

