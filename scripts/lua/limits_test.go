package lua

import (
	"errors"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// ways are the ways in which a script might try to survive a stop.
var ways = map[string]string{
	"plain":     "work()",
	"pcall":     "while true do pcall(work) end",
	"xpcall":    "while true do xpcall(work, work) end",
	"coroutine": "while true do coroutine.resume(coroutine.create(function() pcall(work) end)) end",
	"load":      "while true do load(work) end",
}

func expectStop(t *testing.T, works map[string]string, limits Limits, want error) {
	r := newTestRuntime(t, Config{Workers: 1})
	for workName, work := range works {
		for wayName, way := range ways {
			_, err := eval(r, "local function work() "+work+" end "+way, limits)
			if !errors.Is(err, want) {
				t.Errorf("%s, %s: got %v, want %v", workName, wayName, err, want)
			}
			if got, err := eval(r, "return 1 + 1", Limits{}); got != "2" {
				t.Fatalf("after %s, %s: got %q, %v", workName, wayName, got, err)
			}
		}
	}
}

var endless = map[string]string{
	"while":      "while true do end",
	"repeat":     "repeat until false",
	"for":        "for i = 1, math.huge do end",
	"iterator":   "for _ in function() return 1 end do end",
	"tail call":  "return work()",
	"recursion":  "local function f(n) return n == 0 and 0 or f(n - 1) + f(n - 1) end f(200)",
	"metamethod": "local t = setmetatable({}, {__index = function(t, n) return n == 0 and 0 or t[n - 1] + t[n - 1] end}) return t[100]",
	"library":    "table.insert({}, -2 ^ 31, 1)",
	"yield":      "for _ in coroutine.wrap(function() while true do coroutine.yield(1) end end) do end",
}

func TestTimeoutStopsAnyWork(t *testing.T) {
	expectStop(t, endless, Limits{Timeout: time.Millisecond}, ErrTimeout)
}

func TestPollStopsAnyWork(t *testing.T) {
	killed := errors.New("killed")
	expectStop(t, endless, Limits{Poll: func() error { return killed }}, killed)
}

func TestMemoryLimitStopsAnyGrowth(t *testing.T) {
	expectStop(t, map[string]string{
		"array":      "local t = {} while true do t[#t + 1] = 1 end",
		"keys":       "local t = {} for i = 1, math.huge do t['k' .. i] = i end",
		"list":       "local t while true do t = {t} end",
		"string":     "local s = 'x' while true do s = s .. s end",
		"closures":   "local f while true do local g = f f = function() return g end end",
		"coroutines": "local t = {} while true do t = {t, coroutine.wrap(function() coroutine.yield() end)} t[2]() end",
	}, Limits{Memory: 1 << 20}, ErrMemory)
}

func TestGarbageRunsInLittleMemory(t *testing.T) {
	r := newTestRuntime(t, Config{})
	for name, source := range map[string]string{
		"tables":     "for i = 1, 2e5 do local t = {i, {i}, name = 'n' .. i} end",
		"keys":       "local t = {} for i = 1, 2e5 do t['k' .. i] = i t['k' .. i - 10] = nil end",
		"strings":    "local s = '' for i = 1, 2e4 do s = s .. 'xyz' end",
		"scattered":  "local kept = {} for i = 1, 2e5 do local t = {i} if i % 20 == 0 then kept[#kept + 1] = t end end",
		"coroutines": "for i = 1, 1e3 do coroutine.wrap(function() coroutine.yield() end)() end",
		"no loop":    "local s = 'x' for i = 1, 18 do s = s .. s end local t " + strings.Repeat("t = s .. 'y' ", 100),
	} {
		if _, err := eval(r, source, Limits{Memory: 2 << 20}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestCallDepth(t *testing.T) {
	r := newTestRuntime(t, Config{})
	got, err := eval(r, `
		local depth = 0
		local function dive() depth = depth + 1 dive() end
		pcall(dive)
		return depth > 19000 and depth < 21000 or depth`, Limits{})
	if got != "true" {
		t.Errorf("reached depth %s, %v", got, err)
	}
}

func TestGlobalsAreReadOnly(t *testing.T) {
	const readOnly = "Attempt to modify a readonly table"
	r := newTestRuntime(t, Config{Libraries: []Library{{Name: "string", Values: map[string]Value{"one": Int(1)}}}})
	for source, want := range map[string]string{
		"x = 1":                          "user_script:1: " + readOnly,
		"function f() end":               "user_script:1: " + readOnly,
		"ARGV = {}":                      "user_script:1: " + readOnly,
		"_G.type = nil":                  "user_script:1: " + readOnly,
		"_G[1] = 1":                      "user_script:1: " + readOnly,
		"getmetatable('').__index = nil": "user_script:1: " + readOnly,
		"getmetatable(_G).__index = nil": "user_script:1: " + readOnly,
		"setmetatable({}, {__newindex = math}).x = 1":         "user_script:1: " + readOnly,
		"for i = 1, 2 do local _ = math.pi math.pi = 3 end":   "user_script:1: " + readOnly,
		"local t = ({math})[1] local _ = t.huge t.huge = 1":   "user_script:1: " + readOnly,
		"loadstring('string.one = 2', '=loaded')()":           "loaded:1: " + readOnly,
		"rawset(math, 'x', 1)":                                readOnly,
		"setmetatable(_G, nil)":                               readOnly,
		"setmetatable(math, {})":                              readOnly,
		"table.insert(math, 1)":                               readOnly,
		"\nreturn missing":                                    "user_script:2: Script attempted to access nonexistent global variable 'missing'",
		"return _G.missing":                                   "user_script:1: Script attempted to access nonexistent global variable 'missing'",
		"return KEYS":                                         "user_script:1: Script attempted to access nonexistent global variable 'KEYS'",
		"error(tostring(_G.ARGV == ARGV) .. ('x').one, 0)":    "true1",
		"error(tostring(rawget(_G, 'KEYS') or math.nil_), 0)": "nil",
	} {
		if _, err := eval(r, source, Limits{}); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
}
