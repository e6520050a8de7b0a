package lua

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/scripts/lua/resolve"
)

// placeDependent matches what may tell where in memory a value is.
var placeDependent = regexp.MustCompile(`tostring|pairs|next|collectgarbage|gcinfo|random`)

// Source is refused by the compiler's own stages, or becomes a valid module
// that ends the same way with every fast path and with none.
func FuzzSource(f *testing.F) {
	for _, source := range []string{
		"local s = 0 for i = 1, 10, 2 do s = s + i % 3 ^ 2 end return s .. 'x'",
		"local t = {1, 2, k = 3, [4] = ...} while #t < 9 do t[#t + 1] = -t.k end return t[8] <= t[1] or nil",
		"local function f(a, ...) if a then return f(...) else return select('#', ...) end end return f(1, 2, nil, 4)",
		"local x = 1 repeat local y = x x = function() return y end until x() return x() + {}",
		"for i, v in ipairs{1, '2'} do local n = math.floor(v / 0) if n ~= n then break end end return pcall(error)",
	} {
		f.Add(source)
	}
	plain, fast := newTestRuntime(f, Config{}), newTestRuntime(f, Config{})
	plain.fastPaths = func(*resolve.Program) int { return 0 }
	fast.fastPaths = func(*resolve.Program) int { return 1 << 30 }
	f.Fuzz(func(t *testing.T, source string) {
		var endings []string
		for _, r := range []*Runtime{plain, fast} {
			result, err := eval(r, source, Limits{Timeout: 20 * time.Millisecond, Memory: 4 << 20})
			if errors.Is(err, ErrTimeout) || errors.Is(err, ErrMemory) {
				return
			}
			ending := fmt.Sprint(result, err)
			if strings.Contains(ending, "to machine code") || strings.Contains(ending, "wasm") && !strings.Contains(source, "wasm") {
				t.Fatal(ending)
			}
			endings = append(endings, address.ReplaceAllString(ending, ""))
		}
		if endings[0] != endings[1] && !placeDependent.MatchString(source) {
			t.Errorf("%s, but with fast paths %s", endings[0], endings[1])
		}
	})
}

var address = regexp.MustCompile(`0x[0-9a-f]+`)
