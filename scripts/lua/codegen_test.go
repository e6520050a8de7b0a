package lua

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/resolve"
)

// What the compiler proves shows in the routines that a script no longer calls.
func TestRoutinesCalled(t *testing.T) {
	r := newTestRuntime(t, Config{})
	r.fastPaths = func(*resolve.Program) int { return 0 }
	for source, want := range map[string]string{
		"local n = 0 for i = 1, 9 do n = n + math.floor(i / 2) end return n": "tick",
		"local x = ... return type(x) == 'table' or x == nil or x == 1":      "",
		"local x = ... return x.field, x[1], x + 1":                          "add get get_field",
		"local function f(n) return n * 2 end return f(1) + 1":               "allocate function1",
		"return {tostring(1)}, tonumber(tostring(2))":                        "allocate seal to_number tostring",
		"local insert = table.insert insert(..., 1) next(...)":               "next push_varargs table.insert",
	} {
		constants := heap.NewBuilder(r.globals.Libraries)
		out, err := r.translate("test", source, false, func(text string) Value { return constants.InternBytes([]byte(text)) })
		if err != nil {
			t.Fatal(err)
		}
		var called []string
		for _, match := range regexp.MustCompile(`call (\S+)`).FindAllStringSubmatch(out.Module.Dump(), -1) {
			if !strings.HasPrefix(match[1], "enter") { // A prologue.
				called = append(called, match[1])
			}
		}
		slices.Sort(called)
		if got := strings.Join(slices.Compact(called), " "); got != want {
			t.Errorf("%s: calls %q, want %q", source, got, want)
		}
	}
}
