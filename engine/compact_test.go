package engine_test

import (
	"os"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/internal/slab"
)

func TestCompactionFreesPagesAndKeepsValuesAndDeadlines(t *testing.T) {
	const keys, kept = 40_000, 4000
	c := newCache(t, engine.NoEviction)
	c.limits.Shared = engine.NoLimit
	c.Engine.SetLimits(c.limits)
	c.fill("{one}", keys, "ex 100")
	before := c.Engine.SlabMemory()
	for i := range keys {
		if i%(keys/kept) != 0 {
			c.do("del {one}%d", i)
		}
	}
	c.Sweep()
	c.Sweep()
	if after := c.Engine.SlabsInUse(); after > before*2/5 {
		t.Errorf("%d bytes of %d are still in use", after, before)
	}
	// A system with larger pages than ours takes back only runs of free ones.
	if after := c.Engine.SlabMemory(); os.Getpagesize() <= slab.PageSize && after > before*2/5 {
		t.Errorf("%d bytes of %d are still resident", after, before)
	}
	for i := 0; i < keys; i += keys / kept {
		expect(t, "a moved value", c.do("get {one}%d", i), `"`+hundredBytes+`"`)
	}
	c.Advance(101 * time.Second)
	c.Sweep()
	expect(t, "keys after their deadline", c.Client.Space().Usage().Keys, 0)
}

func TestJanitorExpiresAHashInPieces(t *testing.T) {
	const fields = 5000
	c := newCache(t, engine.NoEviction)
	c.limits.Shared = engine.NoLimit
	c.Engine.SetLimits(c.limits)
	c.do("hset h lasting v")
	for i := range fields {
		c.do("hsetex h ex 10 fields 1 f%d v", i)
	}
	c.Advance(11 * time.Second)
	more := c.Engine.NewJanitor().Step()
	if gone := c.Engine.Counter(engine.ExpiredMembers); !more || gone == 0 || gone > fields/2 {
		t.Errorf("one step removed %d fields, and left more to do: %v", gone, more)
	}
	c.Sweep()
	expect(t, "fields removed", c.Engine.Counter(engine.ExpiredMembers), fields)
}

func TestLargeValuesLeaveRoomForTheCollector(t *testing.T) {
	const limit, holes = 32 << 20, 5 << 20
	for _, test := range []struct {
		policy      engine.Policy
		size        int
		least, most int // percent of the limit
	}{
		{engine.AllKeysLFU, 1000, 99, 100},
		{engine.AllKeysLFU, 8000, 94, 96},
		{engine.NoEviction, 8000, 99, 100},
	} {
		c := newCache(t, test.policy)
		c.limits.Shared = limit
		c.Engine.SetLimits(c.limits)
		for i := range limit / test.size {
			if c.do("setrange %d %d x", i, test.size); i%100 == 0 {
				c.Engine.ChargeWaste(holes)
			}
		}
		if percent := c.Engine.UsedMemory() * 100 / limit; percent < test.least || percent > test.most {
			t.Errorf("%v: values of %d bytes fill %d%% of the limit", test.policy, test.size, percent)
		}
	}
}
