package cluster_test

import (
	"fmt"
	"maps"
	"runtime"
	"strings"
	"testing"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/clustertest"
)

var aroundB = topology.Slots{First: slotB - 500, End: slotB + 500}

func awaitKeys(t *testing.T, n *clustertest.Node, want int) {
	t.Helper()
	eventually(t, func() error {
		if got := n.Cluster().Status().Keys; got != want {
			return fmt.Errorf("the node holds %d keys, want %d", got, want)
		}
		return nil
	})
}

// awaitArrival returns as soon as a node has other keys than its own, so that the move is likely to be under way.
func awaitArrival(c *clustertest.Cluster, n *clustertest.Node, own int) {
	for ctx := c.Context(); n.Cluster().Status().Keys == own && ctx.Err() == nil; {
		runtime.Gosched()
	}
}

func TestSlotsMoveUnderLoad(t *testing.T) {
	t.Parallel()
	for _, store := range []bool{false, true} {
		c := clustertest.Start(t, clustertest.Options{Groups: 2, Replicas: 1, Store: store})
		source, target := dial(t, c.Nodes[0].Node), dial(t, c.Nodes[1].Node)
		source.fill("{b}", 2000)
		source.expect("SET k2 stays", "OK")
		want := source.contents()
		delete(want, "k2")
		waiter := dial(t, c.Nodes[0].Node).later("BLPOP {b}empty 0")
		source.await("INFO clients", "*blocked_clients:1")

		counts := increment(t, c, []string{"{b}1", "{b}2", "{b}3"}, func() {
			for _, to := range []int{1, 0, 1} {
				c.MoveTo(aroundB, c.Nodes[to])
			}
		})
		for key, count := range counts {
			want[key] = fmt.Sprint(count, " until -1")
		}
		replica := dial(t, c.Nodes[3].Node)
		replica.expect("READONLY", "OK")
		target.expect("WAIT 1 0", "1")
		c.Settle()
		for _, holder := range []conn{target, replica} {
			if err := sameContents(holder.contents(), want); err != nil {
				t.Fatal(err)
			}
		}
		source.expect("KEYS *", "[k2]")
		source.expect("DBSIZE", "1")
		awaitKeys(t, c.Nodes[0], 1)
		awaitKeys(t, c.Nodes[2], 1)
		if got := waiter(); !fits(got, "-MOVED*") {
			t.Errorf("a client that waited for a key that has moved got %q", got)
		}
	}
}

func TestInterruptedMoveLosesAndDoublesNoKey(t *testing.T) {
	t.Parallel()
	for _, victim := range []int{0, 1} {
		c := clustertest.Start(t, clustertest.Options{Groups: 2, Replicas: 1, Store: true})
		source := dial(t, c.Nodes[0].Node)
		source.fill("{b}", 4000)
		want, m := source.contents(), c.Map()
		if _, err := c.Propose(c.Context(), topology.Change{Begin: &topology.Move{Slots: aroundB, From: m.Groups[0].ID, To: m.Groups[1].ID}}); err != nil {
			t.Fatal(err)
		}
		awaitArrival(c, c.Nodes[1], 0)
		c.Nodes[victim].Stop()
		c.Nodes[victim].Restart()
		eventually(t, func() error {
			if m = c.Settle(); len(m.Moves) > 0 {
				return fmt.Errorf("the move has not ended")
			}
			return nil
		})

		got := dial(t, c.Primary(slotB).Node).contents()
		if err := sameContents(got, want); err != nil {
			t.Fatal(err)
		}
		for _, n := range c.Nodes {
			awaitKeys(t, n, map[bool]int{true: len(want)}[m.Node(n.Cluster().ID()).Group == m.Owner(slotB).ID])
		}
	}
}

func TestFlushOnOneSideOfAMoveSparesTheOther(t *testing.T) {
	t.Parallel()
	for _, flushed := range []int{0, 1} {
		c := clustertest.Start(t, clustertest.Options{Groups: 2, Settings: host.Settings{"maxmemory": "0"}})
		sides := []conn{dial(t, c.Nodes[0].Node), dial(t, c.Nodes[1].Node)}
		sides[0].fill("{b}", 4000)
		sides[1].expect("SET a own", "OK")
		before, m := []map[string]string{sides[0].contents(), sides[1].contents()}, c.Map()
		moved := make(chan error)
		go func() {
			_, err := c.Operator.Move(c.Context(), topology.Move{Slots: aroundB, From: m.Groups[0].ID, To: m.Groups[1].ID})
			moved <- err
		}()
		awaitArrival(c, c.Nodes[1], 1)
		sides[flushed].await("FLUSHALL", "OK")
		err := <-moved
		c.Settle() // KEYS shows no slot that is on its way.
		got := sides[0].contents()
		maps.Copy(got, sides[1].contents())
		switch {
		case err != nil && !strings.Contains(err.Error(), "cancelled"):
			t.Fatal(err)
		case err != nil:
			err = sameContents(got, before[1-flushed])
		case flushed == 0: // The flush came after the move.
			maps.Copy(before[0], before[1])
			err = sameContents(got, before[0])
		case len(got) > 0:
			err = fmt.Errorf("%d keys outlived the flush", len(got))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestFullCacheEvictsToTakeSlotsButNotAll(t *testing.T) {
	t.Parallel()
	for keys, fit := range map[int]bool{40_000: true, 200_000: false} {
		c := clustertest.Start(t, clustertest.Options{Groups: 2, Settings: host.Settings{"script-timeout": "1m"}})
		source, target, value, m := dial(t, c.Nodes[0].Node), dial(t, c.Nodes[1].Node), strings.Repeat("v", 100), c.Map()
		const fill = "for i = 1, ARGV[1] do redis.call('SET', KEYS[1] .. i, ARGV[2]) end"
		source.say("EVAL", fill, 1, "{b}", keys, value)
		target.expect("CONFIG SET maxmemory 16mb", "OK")
		for round := 0; fits(target.say("INFO", "stats"), "*evicted_keys:0\r") && round < 100; round++ {
			target.say("EVAL", fill, 1, fmt.Sprint("{a}", round, ":"), 10_000, value)
		}
		_, err := c.Move(c.Context(), topology.Move{Slots: aroundB, From: m.Groups[0].ID, To: m.Groups[1].ID})
		if fit && err != nil || !fit && !strings.Contains(fmt.Sprint(err), "no room") {
			t.Errorf("moving %d keys: %v", keys, err)
		}
		if own := target.ClusterCountKeysInSlot(t.Context(), int(slotA)).Val(); own < 5000 {
			t.Errorf("for %d keys, the target has kept %d of its own", keys, own)
		}
	}
}

func TestMoveThatDoesNotFitIsCancelled(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 2, Settings: host.Settings{"maxmemory-policy": "noeviction"}})
	source, m := dial(t, c.Nodes[0].Node), c.Map()
	for i := range 100 {
		source.say("SET", fmt.Sprint("{b}", i), strings.Repeat("v", 100<<10))
	}
	dial(t, c.Nodes[1].Node).expect("CONFIG SET maxmemory 4mb", "OK")
	if _, err := c.Move(c.Context(), topology.Move{Slots: aroundB, From: m.Groups[0].ID, To: m.Groups[1].ID}); err == nil || !strings.Contains(err.Error(), "no room") {
		t.Fatalf("got %v, want a refusal for want of room", err)
	}
	source.expect("DBSIZE", "100")
	source.expect("APPEND {b}1 v", "102401")
	awaitKeys(t, c.Nodes[1], 0)
}
