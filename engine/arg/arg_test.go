package arg_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/enginetest"
)

// probe returns a harness with a command of that name, which replies with what read makes of its arguments.
func probe[T any](t *testing.T, read func(tx *engine.Tx, args [][]byte) (T, error)) *enginetest.Harness {
	run := func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		value, err := read(tx, args[1:])
		if err == nil {
			out.Status(fmt.Sprint(value))
		}
		return err
	}
	return enginetest.New(t, engine.Family{Commands: []engine.Spec{{Name: "probe", Arity: -1, Run: run}}})
}

func TestIntegers(t *testing.T) {
	h := probe(t, func(_ *engine.Tx, args [][]byte) (int64, error) { return arg.IntIn(args[0], -1, 5) })
	h.Expect("probe -1", "+-1")
	h.Expect("probe 5", "+5")
	h.Expect("probe 6", "-ERR value is out of range, value must between -1 and 5")
	h.Expect("probe 1.0", "-ERR value is not an integer or out of range")

	h = probe(t, func(_ *engine.Tx, args [][]byte) (int64, error) { return arg.Count(args[0]) })
	h.Expect("probe 0", "+0")
	h.Expect("probe -1", "-ERR value is out of range, must be positive")
}

func TestWordsMatchInAnyCase(t *testing.T) {
	for text, want := range map[string]bool{"diff1": true, "DiFF1": true, "diff": false, "diff\x11": false, "diff1\x00": false} {
		if arg.Is([]byte(text), "diff1") != want {
			t.Errorf("Is(%q) is not %t", text, want)
		}
	}
}

func TestSpan(t *testing.T) {
	for _, c := range []struct {
		start, stop int64
		first, end  int
	}{{0, -1, 0, 5}, {1, 1, 1, 2}, {-2, 99, 3, 5}, {3, 2, 0, 0}, {5, 9, 0, 0}, {0, -6, 0, 0}, {math.MinInt64, math.MaxInt64, 0, 5}} {
		if first, end := arg.Span(c.start, c.stop, 5); first != c.first || end != c.end {
			t.Errorf("%+v: got %d and %d", c, first, end)
		}
	}
}

func TestTimeouts(t *testing.T) {
	h := probe(t, func(tx *engine.Tx, args [][]byte) (time.Duration, error) { return arg.TimeoutSeconds(tx, args[0]) })
	h.Expect("probe 0", "+0s")
	h.Expect("probe 1.5", "+1.5s")
	h.Expect("probe 0.00001", "+1ms")
	h.Expect("probe 1e12", "+2562047h47m16.854s")
	h.Expect("probe -0.5", "-ERR timeout is negative")
	h.Expect("probe inf", "-ERR timeout is out of range")
	h.Expect("probe soon", "-ERR timeout is not a float or out of range")

	h = probe(t, func(tx *engine.Tx, args [][]byte) (time.Duration, error) { return arg.TimeoutMillis(tx, args[0]) })
	h.Expect("probe 20", "+20ms")
	h.Expect("probe 0.5", "-ERR timeout is not an integer or out of range")
	h.Expect("probe 9223372036854775807", "-ERR timeout is out of range")
}

func TestDeadlines(t *testing.T) {
	h := probe(t, func(tx *engine.Tx, args [][]byte) (int64, error) {
		expiry, _ := arg.ExpiryOption(args[0])
		return expiry.Deadline(tx, args[1], 1)
	})
	h.Expect("probe EX 2", "+1700000002000")
	h.Expect("probe px 2", "+1700000000002")
	h.Expect("probe exat 2", "+2000")
	h.Expect("probe pxat 9223372036854775807", "+9223372036854775807")
	for _, bad := range []string{"ex 0", "ex 9223372036854775", "exat 9223372036854776", "px 9223372036854775807"} {
		h.Expect("probe "+bad, "-ERR invalid expire time in 'probe' command")
	}
}

func TestCountedKeys(t *testing.T) {
	for line, want := range map[string][]int{"c 2 a b": {2, 3}, "c 1 a b": {2}, "c 3 a b": nil, "c -1 a": nil, "c x a": nil} {
		if got := arg.CountedKeys(1)(nil, enginetest.Args(t, line)); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", line, got, want)
		}
	}
}

func TestScanOptions(t *testing.T) {
	scanOf := func(of engine.Type) *enginetest.Harness {
		return probe(t, func(_ *engine.Tx, args [][]byte) (string, error) {
			o, err := arg.Scan(args, of)
			return fmt.Sprintf("%s %d %s %t", o.Pattern, o.Count, o.Type, o.NamesOnly), err
		})
	}
	h := scanOf(engine.TypeNone)
	h.Expect("probe", "+* 10 none false")
	h.Expect("probe MATCH a* COUNT 99999999999 TYPE ZSET", "+a* 2147483647 zset false")
	h.Expect("probe count 0", "-ERR syntax error")
	h.Expect("probe match", "-ERR syntax error")
	h.Expect("probe type tree", "-ERR unknown type name 'tree'")

	h = scanOf(engine.TypeHash)
	h.Expect("probe novalues", "+* 10 none true")
	h.Expect("probe noscores", "-ERR NOSCORES option can only be used in ZSCAN")
	h.Expect("probe type hash", "-ERR syntax error")
}
