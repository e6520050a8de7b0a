package cluster_test

import (
	"fmt"
	"testing"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/clustertest"
)

// A script keeps the first group's part of a flush waiting, while the others run theirs, take a write, and a slot moves.
func TestFlushRunsOnceOnEachSlot(t *testing.T) {
	t.Parallel()
	keyIn := func(slot engine.Slot) (key string) {
		for i := 0; key == "" || engine.SlotOf([]byte(key)) != slot; i++ {
			key = fmt.Sprint(i)
		}
		return key
	}
	const last = engine.Slots - 1
	for name, move := range map[string]struct {
		slot  engine.Slot
		to    int
		reply string
		left  string // of the first group's key
	}{
		"between emptied groups":    {last, 1, "OK", "nil"},
		"to the one that is late":   {last, 0, "-UNKNOWN*", "old"},
		"from the one that is late": {slotB + 1, 1, "-UNKNOWN*", "old"},
	} {
		t.Run(name, func(t *testing.T) {
			c := clustertest.Start(t, clustertest.Options{Groups: 3, Store: true, Settings: host.Settings{"script-timeout": "60s"}})
			late, early, locked, written := dial(t, c.Nodes[0].Node), dial(t, c.Nodes[2].Node), keyIn(0), keyIn(last)
			late.expect("SET b old", "OK")
			early.expect("SET "+written+" old", "OK")
			script := dial(t, c.Nodes[0].Node).later("EVAL repeat--[[]]until(false) 1 " + locked)
			late.await("FUNCTION KILL", "-BUSY*") // The script is running.
			flushed := make(chan string, 1)
			dial(t, c.Nodes[1].Node).expect("SET "+keyIn(last/2)+" old", "OK")
			go func() {
				reply, err := c.Nodes[2].Do(t.Context(), "FLUSHALL").Text()
				if err != nil {
					reply = "-" + err.Error()
				}
				flushed <- reply
			}()
			dial(t, c.Nodes[1].Node).await("DBSIZE", "0")
			early.await("DBSIZE", "0")
			early.expect("SET "+written+" new", "OK")
			c.MoveTo(topology.Slots{First: move.slot, End: move.slot + 1}, c.Nodes[move.to])
			late.say("SCRIPT", "KILL")
			script()
			if got := <-flushed; !fits(got, move.reply) {
				t.Errorf("the flush got %q, want %q", got, move.reply)
			}
			dial(t, c.Primary(last).Node).expect("GET "+written, "new")
			late.expect("GET b", move.left)
		})
	}
}
