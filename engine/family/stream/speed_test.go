package stream_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
)

// hotCommands run on a stream of LENGTH entries, all pending, that has one at MIDDLE.
var hotCommands = []struct{ name, lines string }{
	{"point", "xrange s MIDDLE MIDDLE"},
	{"range", "xrange s MIDDLE + count 5"},
	{"newest", "xrevrange s + - count 5"},
	{"read", "xread count 5 streams s MIDDLE"},
	{"pending", "xpending s g MIDDLE + 5"},
	{"capped", "xadd s maxlen LENGTH * sensor kitchen reading 21.5"},
	{"add", "xadd s * sensor kitchen reading 21.5"},
	{"queue", "xadd q 1-* job resize; xreadgroup group g c count 1 streams q >; xack q g NEXT"},
}

// eachHotCommand gives visit a function that runs each of them.
func eachHotCommand(t testing.TB, length int, visit func(name string, run func())) {
	h := enginetest.New(t)
	fill := h.Call("xadd s 1-* sensor kitchen reading 21.5")
	for range length {
		h.Client.Run(fill, engine.Discard)
	}
	runAll(h, "xgroup create s g 0", "xreadgroup group g c streams s >", "xgroup create q g 0 mkstream")
	placeholders := strings.NewReplacer("LENGTH", strconv.Itoa(length), "MIDDLE", fmt.Sprint("1-", length/2-1))
	for _, command := range hotCommands {
		var calls []*engine.Call
		for line := range strings.SplitSeq(placeholders.Replace(command.lines), "; ") {
			calls = append(calls, h.Call(line))
		}
		var out resp.Writer
		last, next := calls[len(calls)-1].Args, int64(0)
		numbered := string(last[len(last)-1]) == "NEXT"
		visit(command.name, func() {
			if id := &last[len(last)-1]; numbered {
				*id = strconv.AppendInt(append((*id)[:0], "1-"...), next, 10)
				next++
			}
			for _, call := range calls {
				out.Buffer = out.Buffer[:0]
				if h.Client.Run(call, &out); out.Buffer[0] == '-' || numbered && out.Buffer[1] == '0' {
					t.Fatalf("%q: %q", call.Args, out.Buffer)
				}
			}
		})
	}
}

// Appends allocate for each block, which is less than once a run.
func TestHotCommandsDoNotAllocate(t *testing.T) {
	eachHotCommand(t, 1000, func(name string, run func()) {
		if allocations := testing.AllocsPerRun(1000, run); allocations > 0 {
			t.Errorf("%s allocates %v times", name, allocations)
		}
	})
}

func BenchmarkCommands(b *testing.B) {
	for _, length := range []int{10, 1_000_000} {
		eachHotCommand(b, length, func(name string, run func()) {
			b.Run(fmt.Sprint(name, "/", length), func(b *testing.B) {
				for b.Loop() {
					run()
				}
			})
		})
	}
}
