package keyspace_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
)

func TestSuite(t *testing.T) { enginetest.Suite(t) }

func fill(h *enginetest.Harness, prefix string, count int) {
	for i := range count {
		h.Load(fmt.Sprintf("set %s%d v", prefix, i))
	}
}

func TestKeysAndLargeScansCrossPieces(t *testing.T) {
	h := enginetest.New(t)
	fill(h, "k", 10_000)
	fill(h, "{tag}", 10_000)
	for pattern, want := range map[string]int{"*": 20_000, "k*": 10_000, "{tag}*": 10_000, "*99": 200, "k7": 1} {
		if got := len(h.Run(enginetest.Args(t, "keys "+pattern)).Items); got != want {
			t.Errorf("KEYS %s gives %d keys, want %d", pattern, got, want)
		}
		if got := h.Run(enginetest.Args(t, "scan 0 count 50000 match "+pattern)).Items; got[0].Text != "0" || len(got[1].Items) != want {
			t.Errorf("SCAN %s gives cursor %s and %d keys, want %d", pattern, got[0], len(got[1].Items), want)
		}
	}
}

func TestScanFindsWhatStaysWhileTablesResize(t *testing.T) {
	h, seen := enginetest.New(t), map[string]int{}
	fill(h, "{tag}stays", 500)
	h.Load("sadd {tag}stays-a-set m")
	for cursor, step := "", 0; cursor != "0"; step++ {
		reply := h.Run(enginetest.Args(t, "scan 0"+cursor+" match *stays* type string count 100")).Items
		cursor = reply[0].Text
		for _, name := range reply[1].Items {
			seen[name.Text]++
		}
		for i := range 3000 {
			h.Load(fmt.Sprintf([]string{"set {tag}%d v", "del {tag}%d"}[step%2], i))
		}
	}
	if len(seen) != 500 {
		t.Errorf("the scan found %d keys of 500", len(seen))
	}
}

func TestEvents(t *testing.T) {
	h := enginetest.New(t)
	var events []string
	h.Engine.Listen(engine.EventGeneric|engine.EventExpired|engine.EventNew, func(e engine.Event) {
		events = append(events, fmt.Sprintf("%s:%d:%s", e.Name, e.Space, e.Key))
	})
	for _, c := range [][2]string{
		{"set a 1 ex 10", "new:0:a expire:0:a"},
		{"persist a", "persist:0:a"},
		{"persist a", ""},
		{"rename a b", "new:0:b rename_from:0:a rename_to:0:b"},
		{"copy b c", "new:0:c copy_to:0:c"},
		{"move c 1", "new:1:c move_from:0:c move_to:1:c"},
		{"expire b 0", "expired:0:b"},
		{"mset a 1", "new:0:a"},
		{"del a b", "del:0:a"},
	} {
		events = nil
		if h.Do(c[0]); !slices.Equal(events, strings.Fields(c[1])) {
			t.Errorf("%s raises %q, want %s", c[0], events, c[1])
		}
	}
}

var hotCommands = []string{"exists k0 k1", "type k0", "expire k0 100", "pexpire k0 100000 gt", "ttl k0", "del none", "dbsize"}

func filled(t testing.TB, count int) *enginetest.Harness {
	h := enginetest.New(t)
	fill(h, "k", count)
	return h
}

func TestHotCommandsDoNotAllocate(t *testing.T) { filled(t, 2).ExpectNoAllocations(hotCommands...) }

func BenchmarkCommands(b *testing.B) {
	filled(b, 100_000).Benchmark(b, append(hotCommands, "scan 0", "scan 0 count 100", "keys *99999", "randomkey")...)
}
