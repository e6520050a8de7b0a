package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/brinkcache/brink/edge/replica"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/clustertest"
)

func TestSlotsAreRedirected(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 2, Replicas: 1})
	first, replica := dial(t, c.Nodes[0].Node), dial(t, c.Nodes[2].Node)
	moved := fmt.Sprint("-MOVED ", slotA, " ", c.Nodes[1].Addr())
	first.expect("SET b 1", "OK")
	first.expect("SET a 1", moved)
	first.expect("BLPOP a 0", moved)
	first.expect("EVAL return(1) 1 a", moved)
	first.expect("EVAL return(redis.call('GET','a')) 0", "*non local key")
	first.expect("EVAL return(redis.call('GET','b')) 0", "1")
	first.expect("MGET b {b}c", "[1 <nil>]")
	first.expect("MGET b f", "-CROSSSLOT*") // Both are the first's.
	first.expect("WAIT 1 0", "1")

	moved = fmt.Sprint("-MOVED ", slotB, " ", c.Nodes[0].Addr())
	replica.expect("GET b", moved)
	replica.expect("FLUSHALL", "-READONLY*")
	replica.expect("READONLY", "OK")
	replica.expect("GET b", "1")
	replica.expect("SET b 2", moved)
	replica.expect("GET a", "-MOVED*")
	replica.expect("READWRITE", "OK")
	replica.expect("GET b", moved)
}

func TestReplicaTakesOverWithEveryAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 1, Replicas: 2, Store: true})
	for round := range 2 {
		old := c.Primary(0)
		primary := dial(t, old.Node)
		primary.fill(fmt.Sprint("{b}", round), 200)
		want := primary.contents()
		c.Settle()
		old.Stop()
		if err := sameContents(dial(t, c.Primary(0).Node).contents(), want); err != nil {
			t.Fatal(err)
		}
		old.Restart()
		c.Settle()
		replica := dial(t, old.Node)
		replica.expect("READONLY", "OK")
		if err := sameContents(replica.contents(), want); err != nil {
			t.Fatal(err)
		}
	}
}

func TestQuotaSurvivesAStoresFailover(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 1, Replicas: 2, Store: true})
	const spend = "QUOTA q 1 3600000"
	dial(t, c.Nodes[0].Node).expect(spend, "[1 0 *")
	c.Nodes[0].Stop()
	dial(t, c.Primary(0).Node).expect(spend, "[0 0 *")
}

func TestHandoverFailsNoWrite(t *testing.T) {
	t.Parallel()
	for _, store := range []bool{false, true} {
		c := clustertest.Start(t, clustertest.Options{Groups: 1, Replicas: 2, Store: store})
		waiter := dial(t, c.Nodes[0].Node).later("BLPOP list 0")
		dial(t, c.Nodes[0].Node).await("INFO clients", "*blocked_clients:1")
		total := increment(t, c, []string{"n"}, func() {
			for _, heir := range []int{1, 2, 0, 1} {
				c.HandOver(c.Nodes[heir])
				c.Settle()
			}
		})
		dial(t, c.Nodes[1].Node).expect("GET n", fmt.Sprint(total["n"]))
		if got := waiter(); !fits(got, "-MOVED*") {
			t.Errorf("a client that waited at the old primary got %q", got)
		}
	}
}

func TestLongScriptPausesNoOtherSlot(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 1, Replicas: 1, Settings: host.Settings{"script-timeout": "1m"}})
	primary, m := dial(t, c.Nodes[0].Node), c.Map()
	script := dial(t, c.Nodes[0].Node).later("EVAL repeat--[[]]until(false) 1 b")
	primary.await("FUNCTION KILL", "-BUSY*") // The script is running.
	handed := make(chan error, 1)
	go func() {
		_, err := c.Nodes[0].Cluster().HandOver(c.Context(), m.Groups[0].InSync[1].ID)
		handed <- err
	}()
	for range 20 {
		time.Sleep(5 * time.Millisecond)
		if got := primary.say("GET", "a"); got != "nil" {
			t.Fatalf("a key in another slot: %s", got)
		}
	}
	primary.say("SCRIPT", "KILL")
	script()
	if err := <-handed; err != nil { // As when Raft had no leader just then.
		t.Log(err)
		c.HandOver(c.Nodes[1])
	}
}

// increment has a client for each key count up while during runs, following redirects. Any other error fails the test.
func increment(t *testing.T, c *clustertest.Cluster, keys []string, during func()) map[string]int {
	var (
		mu      sync.Mutex
		clients sync.WaitGroup
		counts  = map[string]int{}
		done    = make(chan struct{})
	)
	for _, key := range keys {
		conns := map[string]conn{}
		for _, n := range c.Nodes {
			conns[n.Addr()] = dial(t, n.Node)
		}
		at := c.Nodes[0].Addr()
		clients.Go(func() {
			for count, served := 0, time.Now(); ; {
				select {
				case <-done:
					return
				default:
				}
				sent := time.Now()
				reply := conns[at].say("INCR", key)
				if _, err := fmt.Sscanf(reply, "-MOVED %d %s", new(int), &at); err == nil || fits(reply, "-TRYAGAIN*") {
					continue
				}
				if fits(reply, "-CLUSTERDOWN The slot's primary can reach*") && time.Since(served) > replica.Lease { // The machine has stalled.
					continue
				}
				if count, served = count+1, sent; reply != fmt.Sprint(count) {
					t.Errorf("INCR %s: got %q, want %d", key, reply, count)
					return
				}
				mu.Lock()
				counts[key] = count
				mu.Unlock()
			}
		})
	}
	defer clients.Wait()
	defer close(done)
	eventually(t, func() error {
		mu.Lock()
		defer mu.Unlock()
		if len(counts) < len(keys) {
			return fmt.Errorf("only %d of the counters have begun", len(counts))
		}
		return nil
	})
	during()
	return counts
}

func TestNodeWithoutItsDataWipesNoOther(t *testing.T) {
	t.Parallel()
	for name, lost := range map[string]struct {
		store bool
		path  string
	}{"cache": {false, "nothing"}, "dir": {true, "data"}, "dir and identity": {true, ""}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := clustertest.Start(t, clustertest.Options{Groups: 1, Replicas: 2, Store: lost.store})
			old := c.Primary(0)
			primary := dial(t, old.Node)
			primary.expect("SET k v", "OK")
			primary.expect("WAIT 2 0", "2")
			c.Settle()
			old.Stop()
			if err := os.RemoveAll(filepath.Join(old.Dir, lost.path)); err != nil {
				t.Fatal(err)
			}
			old.Restart()
			dial(t, old.Node).expect("GET k", "-*")
			c.URLs = c.URLs[1:]
			c.Settle()
			for _, n := range c.Nodes {
				each := dial(t, n.Node)
				each.expect("READONLY", "OK")
				each.await("GET k", "v")
			}
		})
	}
}

func TestWholeClusterRestarts(t *testing.T) {
	t.Parallel()
	for store, want := range map[bool]string{true: "v", false: "nil"} {
		c := clustertest.Start(t, clustertest.Options{Groups: 2, Replicas: 1, Store: store})
		dial(t, c.Primary(slotA).Node).expect("SET a v", "OK")
		for _, n := range c.Nodes {
			n.Stop()
		}
		for _, n := range c.Nodes {
			n.Restart()
		}
		c.Settle()
		dial(t, c.Primary(slotA).Node).expect("GET a", want)
	}
}

func TestStoreWaitsForItsLastCopy(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 3, Replicas: 1, Store: true})
	last, stale, other := c.Nodes[0], c.Nodes[3], dial(t, c.Nodes[2].Node)
	stale.Stop()
	dial(t, last.Node).await("SET b acknowledged", "OK") // It is answered once the replica is out of the set.
	last.Stop()
	stale.Restart()

	other.await("GET b", "-CLUSTERDOWN*")
	dial(t, stale.Node).await("GET b", "-CLUSTERDOWN*")
	other.await("SET a served", "OK")
	last.Restart()
	dial(t, c.Primary(slotB).Node).expect("GET b", "acknowledged")
}

func TestWholeSetServesWithoutAMajority(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 2, Replicas: 1, Store: true})
	c.Nodes[1].Stop()
	c.Nodes[3].Stop()
	primary := dial(t, c.Nodes[0].Node)
	eventually(t, func() error {
		if primary.expect("SET b v", "OK"); c.Nodes[0].Cluster().Status().Leader != "" {
			return fmt.Errorf("Raft still has a leader")
		}
		return nil
	})
	primary.expect("SET b v", "OK")

	// With its replica gone too, it can neither drop that nor know that it has not been replaced.
	c.Nodes[2].Stop()
	if got := primary.say("SET", "b", "unsafe"); !fits(got, "-UNKNOWN*") && !fits(got, "-CLUSTERDOWN*") {
		t.Fatalf("a write that no replica has got %q", got)
	}
	primary.await("GET b", "-CLUSTERDOWN*")
	primary.expect("PING", "PONG")
}

func TestLossyFailoverStartsStreamsAnew(t *testing.T) {
	t.Parallel()
	for store, same := range map[bool]bool{true: true, false: false} {
		c := clustertest.Start(t, clustertest.Options{Groups: 1, Replicas: 2, Store: store})
		primary := dial(t, c.Nodes[0].Node)
		primary.expect("XADD s 1-1 f v", "1-1")
		primary.expect("WAIT 2 0", "2")
		before := primary.say("DUMP", "s") // It has the epoch by which followers tell one history from another.
		c.Nodes[0].Stop()
		next := dial(t, c.Primary(0).Node)
		if next.expect("XLEN s", "1"); (next.say("DUMP", "s") == before) != same {
			t.Errorf("with store %t, the stream kept its history: %t", store, !same)
		}
	}
}
