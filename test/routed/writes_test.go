package routed

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/clustertest"
	"github.com/brinkcache/brink/test/proxy"
)

// counters increment keys of both groups through some doors, and check that each reply is the next number.
type counters struct {
	t               *testing.T
	rounds          []atomic.Int64
	losing, stopped atomic.Bool
	running         sync.WaitGroup
}

func startCounters(t *testing.T, doors []door) *counters {
	c := &counters{t: t, rounds: make([]atomic.Int64, len(doors))}
	for i, d := range doors {
		c.running.Go(func() { c.count(d, i) })
	}
	t.Cleanup(c.stop)
	c.awaitProgress()
	return c
}

func (c *counters) count(d door, i int) {
	for count := 0; !c.stopped.Load(); c.rounds[i].Add(1) {
		var lines, want []string
		for _, format := range []string{"incr %s", "get %s", "eval return·redis.call('incr',KEYS[1]) 1 %s", "incr %s", "get %s"} {
			if !strings.HasPrefix(format, "get") {
				count++
			}
			for _, tag := range []string{low, high} {
				lines, want = append(lines, fmt.Sprintf(format, tag+strconv.Itoa(i))), append(want, strconv.Itoa(count))
			}
		}
		got := d.pipeline(lines...)
		for i := range got { // A read whose reply is lost cannot be repeated once a later write may have run.
			if c.losing.Load() && strings.HasPrefix(lines[i], "get") && strings.Contains(got[i], "a later write of the same client") {
				got[i] = want[i]
			}
		}
		if fmt.Sprint(got) != fmt.Sprint(want) && c.t.Context().Err() == nil {
			c.t.Errorf("%s:\n got %v\nwant %v", d.name, got, want)
			return
		}
	}
}

func (c *counters) awaitProgress() {
	c.t.Helper()
	for i := range c.rounds {
		from := c.rounds[i].Load()
		eventually(c.t, "each door has counted on", func() bool { return c.rounds[i].Load() > from+2 || c.t.Failed() })
	}
	if c.t.Failed() {
		c.t.FailNow()
	}
}

func (c *counters) stop() {
	c.stopped.Store(true)
	c.running.Wait()
}

func TestCountersAreExactAndInOrderThroughMovesAndHandovers(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 2, Replicas: 1})
	counting := startCounters(t, allDoors(t, c.Nodes[0], c.Nodes[3]))
	for _, change := range []func(){
		func() { c.MoveTo(slotsOf(low), c.Nodes[1]) },
		func() { c.MoveTo(slotsOf(high), c.Nodes[0]) },
		func() { c.HandOver(c.Nodes[2]) },
		func() { c.MoveTo(slotsOf(low), c.Nodes[0]) },
		func() { c.HandOver(c.Nodes[3]) },
		func() { c.MoveTo(slotsOf(high), c.Nodes[1]) },
	} {
		change()
		counting.awaitProgress()
		c.Settle()
	}
	counting.stop()
}

func TestCountersAreExactThroughAStoresFailover(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 2, Replicas: 1, Store: true})
	counting := startCounters(t, allDoors(t, c.Nodes[0], c.Nodes[3]))
	counting.losing.Store(true)
	c.Nodes[1].Stop()
	counting.awaitProgress()
	counting.stop()
}

func TestWriteIsSentAgainAfterARestart(t *testing.T) {
	for name, want := range map[string]string{"store": "[1 2]", "cache": "[-UNKNOWN"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			settings := host.Settings{}
			if name == "store" {
				settings["dir"] = t.TempDir()
			}
			owner := startNode(t, settings)
			link := must(proxy.Start(owner.HTTPAddr(), 0))(t)
			t.Cleanup(link.Close)
			edge := startEdge(t, "ws://"+link.Addr())
			far := overRESP(t, startEdge(t, edge.WebSocketURL()))
			link.LoseReplies()
			replies := make(chan []string)
			go func() { replies <- far.pipeline("incr n", "incr n") }()
			embedded(t, owner).await("get n", "2")
			owner.Close()
			owner = startNode(t, settings)
			link.Retarget(owner.HTTPAddr())
			link.Mend()
			if got := fmt.Sprint(<-replies); !strings.HasPrefix(got, want) {
				t.Fatalf("got %s, want %s", got, want)
			}
			far.expect("get n", map[string]string{"store": "2", "cache": "<nil>"}[name])
		})
	}
}

func TestResendGetsItsFirstReplyFromTheNextOwner(t *testing.T) {
	for name, change := range map[string]func(*clustertest.Cluster){
		"move":     func(c *clustertest.Cluster) { c.MoveTo(slotsOf(low), c.Nodes[1]) },
		"failover": func(c *clustertest.Cluster) { c.Nodes[0].Stop() },
	} {
		t.Run(name, func(t *testing.T) {
			c := startCluster(t, clustertest.Options{Groups: 2, Replicas: 1, Store: true})
			first, second := startEdge(t, c.Nodes[1].URL), startEdge(t, c.Nodes[1].URL)
			link := must(proxy.Start(first.HTTPAddr(), 0))(t)
			t.Cleanup(link.Close)
			edge := startEdge(t, "ws://"+link.Addr())
			far, other := overRESP(t, edge), overRESP(t, edge)
			far.expect("watch "+low, "OK")
			other.expect("mset "+low+"1 v "+low+"2 v", "OK")
			link.LoseReplies()
			replies := make(chan string)
			go func() { replies <- far.pipeline("multi", "incr "+low, "exec")[2] }()
			go func() { replies <- other.do("del " + low + "1 " + high + " " + low + "2") }()
			embedded(t, second).await("mget "+low+" "+low+"1", "[1 <nil>]")
			change(c)
			link.Retarget(second.HTTPAddr())
			link.Mend()
			if got := []string{<-replies, <-replies}; !slices.Contains(got, "[1]") || !slices.Contains(got, "2") {
				t.Fatalf("got %v", got)
			}
			far.expect("get "+low, "1")
		})
	}
}

func TestReadIsNotRepeatedBehindALaterWrite(t *testing.T) {
	t.Parallel()
	owner := startNode(t, nil)
	link := must(proxy.Start(startEdge(t, owner.WebSocketURL()).HTTPAddr(), 0))(t)
	t.Cleanup(link.Close)
	d := overRESP(t, startEdge(t, "ws://"+link.Addr()))
	link.LoseReplies()
	replies := make(chan []string)
	go func() { replies <- d.pipeline("incr n", "get n", "get other", "incr n", "get n") }()
	embedded(t, owner).await("get n", "2")
	link.Retarget(owner.HTTPAddr())
	link.Mend()
	if got := <-replies; !matches(got[1], "-STALE...") || fmt.Sprint(slices.Delete(slices.Clone(got), 1, 2)) != "[1 <nil> 2 2]" {
		t.Fatalf("got %v", got)
	}
}

func TestGivingUpAWriteKeepsTheCopies(t *testing.T) {
	t.Parallel()
	owner := startNode(t, nil)
	link := must(proxy.Start(owner.HTTPAddr(), 0))(t)
	t.Cleanup(link.Close)
	edge := startEdge(t, "ws://"+link.Addr())
	d := overRESP(t, edge)
	d.expect("get k", "<nil>")
	link.BlackHole()
	d.expect("set late v", "-UNKNOWN...")
	link.Mend()
	d.await("dbsize", "0")
	d.expect("get k", "<nil>")
	if resets, fetched := figure(t, edge, "upstream_resets"), figure(t, edge, "copies_fetched"); resets != 0 || fetched != 1 {
		t.Errorf("the link was reset %d times, and the key fetched %d", resets, fetched)
	}
}

func TestIdempotencyKeyHoldsAtEveryNodeAfterAMove(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 2})
	embedded(t, c.Nodes[0].Node).pipeline("set "+low+"k v", "set "+high+"k v")
	nodes := []*host.Node{c.Nodes[0].Node, startEdge(t, c.Nodes[0].URL), c.Nodes[1].Node}
	for i, n := range nodes {
		d := overREST(t, n, http.Header{"Idempotency-Key": {"once"}})
		if got := fmt.Sprint(d.pipeline("incr "+low, "del "+low+"k "+high+"k")); got != "[1 2]" {
			t.Fatalf("send %d got %s", i, got)
		}
		c.MoveTo(slotsOf(low), c.Nodes[(i+1)%2])
	}
}

func TestIdempotencyKeyAcrossSlots(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 2})
	plain := embedded(t, c.Nodes[0].Node)
	under := func(key string) door { return overREST(t, c.Nodes[0].Node, http.Header{"Idempotency-Key": {key}}) }
	plain.expect("set "+low+" v", "OK")
	under("wipe").expect("flushall", "-ERR a flush spans the cluster...") // A retry would wipe what was written since.
	under("order/1").expect("incr "+low+"n", "1")
	under("order").expect("del "+low+" "+high, "1")
}

func TestScriptAcrossSlotsIsToldOfTags(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 2})
	for _, d := range allDoors(t, c.Nodes[0], c.Nodes[1]) {
		d.expect("eval return·1 2 ann:7 ann:6", "-"+string(engine.ErrCrossSlot)+": in a cluster, 'ann:7' and 'ann:6' need the same {tag} in their names")
	}
}

func TestWriteAcrossSlotsThatMayHaveRunIsUnknown(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 3})
	d, direct := overRESP(t, startEdge(t, c.Nodes[0].URL)), embedded(t, c.Primary(slotOf(high)).Node)
	d.expect("set "+high+" v", "OK")
	c.Primary(slotOf(low)).Stop()
	d.await("get "+low, "-STALE...")
	c.Primary(slotOf(high)).Proxy.LoseReplies()
	got := d.do("del " + low + " " + high)
	if direct.expect("get "+high, "<nil>"); !matches(got, "-UNKNOWN...") {
		t.Errorf("a DEL that has deleted a key got %s", got)
	}
}

func TestTransactionsFollowTheirSlot(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 2})
	edge := startEdge(t, c.Nodes[0].URL)
	writer := embedded(t, edge)
	for i, d := range []door{overRESP(t, edge), overRESP(t, startEdge(t, edge.WebSocketURL()))} {
		exec := func(want string, lines ...string) {
			t.Helper()
			if got := d.pipeline(append(append([]string{"multi"}, lines...), "exec")...); !matches(got[len(got)-1], want) {
				t.Fatalf("%v: got %v, want %s", lines, got, want)
			}
		}
		writer.do("del " + low)
		d.expect("watch "+low, "OK")
		exec("[1]", "incr "+low)
		d.expect("watch "+low, "OK")
		c.MoveTo(slotsOf(low), c.Nodes[1-i])
		writer.expect("incr "+low, "2")
		exec("<nil>", "incr "+low)
		d.expect("watch "+low, "OK")
		exec("[3]", "incr "+low)
		d.expect("watch "+low, "OK")
		exec("-CROSSSLOT...", "incr "+high)
		exec("-CROSSSLOT...", "incr "+low, "incr "+high)
		exec("-CROSSSLOT...", "dbsize")
	}
}

func TestWaitsFollowTheirSlot(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 2})
	doors, writer := allDoors(t, c.Nodes[0], c.Nodes[1]), embedded(t, c.Nodes[1].Node)
	waiters := []door{doors[0], doors[2], doors[4], doors[6]}
	replies := make(chan string)
	for _, d := range waiters {
		go func() { replies <- d.do("blpop " + low + " 0") }()
	}
	blockedAt := func(n *clustertest.Node, count int) {
		t.Helper()
		eventually(t, "all wait at the owner", func() bool {
			return strings.Contains(embedded(t, n.Node).do("info clients"), fmt.Sprintf("blocked_clients:%d\r", count))
		})
	}
	blockedAt(c.Nodes[0], len(waiters)+1) // The node's own client waits there twice.
	c.MoveTo(slotsOf(low), c.Nodes[1])
	for range waiters {
		writer.do("rpush " + low + " x")
		if got := <-replies; got != "["+low+" x]" {
			t.Fatalf("got %s", got)
		}
	}

	right := strings.Trim(doors[0].do("claim "+high+" 3600000 0"), "[]")
	go func() { replies <- doors[2].do("claim " + high + " 3600000 0") }()
	c.MoveTo(slotsOf(high), c.Nodes[0])
	if got := <-replies; !strings.HasPrefix(got, "[fill ") {
		t.Fatalf("the second caller got %s", got)
	}
	doors[0].expect("fill "+high+" "+strings.Fields(right)[1]+" old", "0")
}

func TestQuotaIsNotExceededThroughAMove(t *testing.T) {
	const limit = 3000
	c := startCluster(t, clustertest.Options{Groups: 2})
	var admitted atomic.Int64
	var callers sync.WaitGroup
	for _, d := range allDoors(t, c.Nodes[0], c.Nodes[1]) {
		callers.Go(func() {
			for {
				switch reply := d.do(fmt.Sprint("quota ", low, " ", limit, " 3600000")); {
				case strings.HasPrefix(reply, "[1 "):
					admitted.Add(1)
				case strings.HasPrefix(reply, "[0 "):
					return
				default:
					t.Errorf("%s got %s", d.name, reply)
					return
				}
			}
		})
	}
	eventually(t, "calls are admitted", func() bool { return admitted.Load() > 100 })
	c.MoveTo(slotsOf(low), c.Nodes[1])
	if callers.Wait(); admitted.Load() > limit || admitted.Load() < limit/2 {
		t.Errorf("%d calls were admitted under a limit of %d", admitted.Load(), limit)
	}
}

func TestLongScriptDelaysNoOtherClientOfItsEdge(t *testing.T) {
	t.Parallel()
	owner := startNode(t, host.Settings{"script-timeout": "1m"})
	edge := startEdge(t, owner.WebSocketURL())
	ended, other := make(chan string), overRESP(t, edge)
	go func() { ended <- embedded(t, edge).do("eval while·true·do·end 1 " + low) }()
	eventually(t, "the script is killed", func() bool {
		other.expect("set "+high+" v", "OK")
		other.expect("get "+high, "v")
		return other.do("script kill") == "OK"
	})
	if got := <-ended; !strings.Contains(got, "killed") {
		t.Errorf("the script got %s", got)
	}
}
