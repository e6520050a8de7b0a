package resolve

import (
	"strings"
	"testing"

	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/syntax"
)

type noGlobals struct{}

func (noGlobals) Global(string) heap.Value            { return heap.Nil }
func (noGlobals) Field(heap.Value, string) heap.Value { return heap.Nil }
func (noGlobals) FunctionName(heap.Value) string      { return "" }

func TestWhatIsProved(t *testing.T) {
	for _, c := range []struct{ source, want string }{
		{
			"local k, n, half, t = 5, 0, 0, {} for i = 1, #t do n = n + i * k half = n / 2 end",
			"function 0 returns any; k: integer, constant; n: integer; half: number; t: table; i: integer",
		},
		{
			"local x = ... local y = x + 1 local z = x and 1 or 2 local s = x .. ''",
			"function 0 returns any; x: any; y: number; z: integer; s: string",
		},
		{
			"local x = setmetatable local y = x + 1 local s = x .. ''",
			"function 0 returns any; x: any; y: any; s: any",
		},
		{
			"local calls = 0 local function f(n) calls = calls + 1 return n < 1 and 0 or f(n - 1) end f(3)",
			"function 0 returns any; calls: integer, in a cell; f: any, function 1; " +
				"function 1 returns integer; upvalue calls; upvalue f; n: integer",
		},
		{
			"local function escapes(n) return n end escapes(1) return escapes",
			"function 0 returns any; escapes: any, function 1; function 1 returns any; n: any",
		},
		{
			"local n = 0 " + strings.Repeat("n = n + 1 ", maxPart),
			"function 0 returns any; n: integer, in the frame",
		},
	} {
		chunk, err := syntax.Parse("test", c.source)
		if err != nil {
			t.Fatal(err)
		}
		program, err := Resolve(chunk, noGlobals{}, false)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.NewReplacer("\n  ", "; ", "\n", "; ").Replace(strings.TrimSpace(program.Dump())); got != c.want {
			t.Errorf("%.80s:\n got %s\nwant %s", c.source, got, c.want)
		}
	}
}
