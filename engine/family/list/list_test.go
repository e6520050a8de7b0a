package list_test

import (
	"fmt"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
)

func TestCommands(t *testing.T) { enginetest.Suite(t) }

func fill(h *enginetest.Harness, count int) {
	for i := range count {
		h.Load(fmt.Sprint("rpush l element:", i))
	}
}

func TestEvents(t *testing.T) {
	h := enginetest.New(t)
	h.ExpectEvents("rpush l a b c d", "rpush:l")
	h.ExpectEvents("lset l 0 z", "lset:l")
	h.ExpectEvents("linsert l after z y", "linsert:l")
	h.ExpectEvents("lrem l 0 none", "")
	h.ExpectEvents("lrem l 0 y", "lrem:l")
	h.ExpectEvents("brpop l 0", "rpop:l")
	h.ExpectEvents("lmove l m right left", "lpush:m rpop:l")
	h.ExpectEvents("lmpop 1 l left count 5", "lpop:l del:l")
	h.ExpectEvents("ltrim m 1 0", "ltrim:m del:m")
}

func TestMalformedSpliceEffectIsRefused(t *testing.T) {
	h := enginetest.New(t)
	fill(h, 2)
	for _, line := range []string{"l -1 0 x", "l 1 0 x", "l 0 3", "l x 1", "none 0 1", "l 0"} {
		args := enginetest.Args(t, line)
		if h.Client.Replay(engine.Effects{}.Append(0, "@lsplice", args[0], args[1:]...)) == nil {
			t.Errorf("%s was accepted", line)
		}
	}
}

// hotCommands leave a list as long as it was. LMOVE is a push and a pop.
func hotCommands(count int) []string {
	return []string{"lmove l l right left", "lmove l l left right", fmt.Sprint("lindex l ", count/3), "lrange l 0 9", "lset l 5 value", "llen l"}
}

func TestHotCommandsAllocateNothing(t *testing.T) {
	for _, count := range []int{10, 10_000} {
		h := enginetest.New(t)
		fill(h, count)
		h.ExpectNoAllocations(hotCommands(count)...)
		h.ExpectNoAllocations("lpush l x", "rpop l", "rpush l x", "blpop l 0")
	}
}

func BenchmarkList(b *testing.B) {
	for _, count := range []int{10, 1_000_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			h := enginetest.New(b)
			fill(h, count)
			h.Benchmark(b, hotCommands(count)...)
		})
	}
}
