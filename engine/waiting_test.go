package engine_test

import (
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
)

func TestWatch(t *testing.T) {
	for _, c := range []struct {
		before, between string
		intact          bool
	}{
		{"get k", "get k", true},
		{"get k", "set k 1", false},
		{"get k", "p.del k", true},
		{"set k 1", "set k 1", false},
		{"set k 1", "set other 1", true},
		{"set k 1", "p.flush", false},
		{"set other 1", "p.flush", true},
		{"set k 1", "p.swap", false},
		{"set k 1 px 1500", "get other", false}, // expires while watched
		{"set k 1 px 500", "get other", true},   // had expired before
	} {
		h := enginetest.New(t, probes)
		other := h.Engine.NewClient(nil)
		run(t, h, other, c.before)
		h.Advance(time.Second)
		run(t, h, h.Client, "p.watch k")
		run(t, h, other, c.between)
		h.Advance(time.Second)
		expect(t, c.before+", then "+c.between, multi(t, h, h.Client, "incr n") == "[1]", c.intact)
		expect(t, "the next transaction fails", multi(t, h, h.Client, "get k") == "nil", false)
	}
}

func finish(t *testing.T, w *engine.Waiter) string {
	out := resp.Writer{RESP3: true}
	if !w.Finish(&out) {
		return "unserved"
	}
	return enginetest.Decode(t, out.Buffer).String()
}

func TestWaitersAreServedInOrder(t *testing.T) {
	h := enginetest.New(t, probes)
	var waiters []*engine.Waiter
	for _, line := range []string{"p.take a", "p.take b a a", "p.take a", "p.take a"} {
		waiters = append(waiters, h.Engine.NewClient(nil).Run(h.Call(line), engine.Discard))
	}
	expect(t, "one that left", finish(t, waiters[0]), "unserved")
	multi(t, h, h.Client, "set a gone;p.del a")
	run(t, h, h.Client, "set a 1")
	expect(t, "the key after the waker's write", run(t, h, h.Client, "get a"), "nil")
	run(t, h, h.Client, "set b stays")
	run(t, h, h.Client, "set a 2")
	expect(t, "the first", finish(t, waiters[1]), `"1"`)
	expect(t, "the second", finish(t, waiters[2]), `"2"`)
	expect(t, "the third", finish(t, waiters[3]), "unserved")
	expect(t, "the first's other key", run(t, h, h.Client, "get b"), `"stays"`)
	expect(t, "in a MULTI", multi(t, h, h.Client, "p.take a"), "[nil]")
}

// A write that began before a pause ends in it, and so cannot serve those who wait for it.
func TestWaiterIsServedAfterAPause(t *testing.T) {
	h, paused := enginetest.New(t, probes), new(engine.Placement)
	waiter := h.Engine.NewClient(nil).Run(h.Call("p.take a"), engine.Discard)
	paused.Set(0, engine.Slots, engine.Paused)
	h.Engine.Place(paused)
	if err := h.Client.Replay(engine.Effects(nil).Append(0, engine.EffectSet, []byte("a"), []byte("1"))); err != nil {
		t.Fatal(err)
	}
	waiter.Resume()
	expect(t, "served in the pause", waiter.Served(), false)
	h.Engine.Place(nil)
	waiter.Resume()
	expect(t, "after it", finish(t, waiter), `"1"`)
}

func TestAValueIsTakenOnceOrLeft(t *testing.T) {
	h := enginetest.New(t, probes)
	taker := h.Engine.NewClient(nil)
	for round := range 2000 {
		waiter := taker.Run(h.Call("p.take k"), engine.Discard)
		var writer sync.WaitGroup
		writer.Go(func() { h.Client.Run(h.Call("set k "+strconv.Itoa(round)), engine.Discard) })
		taken := finish(t, waiter) != "unserved"
		writer.Wait()
		if left := run(t, h, h.Client, "p.del k") == "1"; taken == left {
			t.Fatalf("taken %v, left %v", taken, left)
		}
	}
}
