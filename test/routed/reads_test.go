package routed

import (
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/clustertest"
)

// hold reads a key until the edge answers from a copy.
func hold(t *testing.T, edge *host.Node, key, want string) {
	t.Helper()
	d := embedded(t, edge)
	eventually(t, "the edge holds "+key, func() bool {
		before := figure(t, edge, "upstream_requests") + figure(t, edge, "copies_fetched")
		return d.do("get "+key) == want && figure(t, edge, "upstream_requests")+figure(t, edge, "copies_fetched") == before
	})
}

func TestCopiesDoNotOutliveTheirOwner(t *testing.T) {
	// No lease runs out, so only the edge's own part can keep it from serving the old values.
	c := startCluster(t, clustertest.Options{Groups: 2, Replicas: 1, Settings: host.Settings{"max-staleness": "1h"}})
	edge := startNode(t, host.Settings{"upstream": c.Nodes[2].URL, "max-staleness": "1h"})
	far := startNode(t, host.Settings{"upstream": edge.WebSocketURL(), "max-staleness": "1h"})
	writer := embedded(t, c.Nodes[0].Node)
	for i, change := range []func(){func() { c.MoveTo(slotsOf(low), c.Nodes[1]) }, func() { c.HandOver(c.Nodes[3]) }} {
		missing := fmt.Sprint(low, i)
		writer.do("set " + low + " old")
		hold(t, far, low, "old")
		hold(t, far, missing, "<nil>")
		change()
		writer.expect("mset "+low+" new "+missing+" new", "OK")
		hold(t, far, missing, "new")
		embedded(t, far).expect("get "+low, "new")
	}
}

func TestCutOffOwnersCopiesEndWithItsOwnLease(t *testing.T) {
	const bound = 500 * time.Millisecond
	c := startCluster(t, clustertest.Options{Groups: 3, Settings: host.Settings{"max-staleness": bound.String()}})
	edge := startEdge(t, c.Nodes[0].URL)
	cut := c.Primary(slotOf(high))
	far := startEdge(t, edge.WebSocketURL())
	farthest := startEdge(t, far.WebSocketURL())
	readers := []door{overRESP(t, edge), overRESP(t, far), overRESP(t, farthest)}
	readers[0].pipeline("set "+low+" v", "set "+high+" old")
	for _, d := range readers {
		d.expect("mget "+low+" "+high, "[v old]")
	}
	hold(t, farthest, high, "old")
	watcher := dialSocket(t, farthest)
	watch := func(key, want string) func() string {
		next, stop := iter.Pull(watcher.Watch(t.Context(), "get", key))
		t.Cleanup(stop)
		shown := func() string {
			value, _ := next()
			return showValue(value)
		}
		eventually(t, "the watch of "+key+" starts", func() bool { return shown() == want })
		return shown
	}
	nextHigh := watch(high, "old")
	cut.Proxy.BlackHole()
	embedded(t, cut.Node).expect("set "+high+" new", "OK")
	time.Sleep(bound)
	for _, d := range readers {
		d.expect("get "+high, "-STALE...")
		d.expect("mget "+low+" "+high, "-STALE...")
		d.expect("get "+low, "v")
	}
	if got := nextHigh(); !matches(got, "-STALE...") {
		t.Errorf("the watch in the lost slot got %s", got)
	}

	// The other owners' slots keep their lease all the way down.
	hold(t, farthest, low, "v")
	watch(low, "v")
	if err := farthest.Ready(); err != nil {
		t.Error(err)
	}
}

func TestReadsWaitOutAFailoverWithinTheBound(t *testing.T) {
	const bound = 2 * time.Second
	c := startCluster(t, clustertest.Options{Groups: 1, Replicas: 2, Store: true})
	edge := startEdge(t, c.Nodes[0].URL)
	reader, writer := overRESP(t, edge), embedded(t, c.Nodes[1].Node)
	writer.do("set k old")
	hold(t, edge, "k", "old")
	c.Nodes[0].Stop()
	reader.expect("get missing", "<nil>")
	writer.expect("set k new", "OK")
	for replaced, got := time.Now(), ""; got != "new"; {
		sent := time.Now()
		if got = reader.do("get k"); got != "new" && (got != "old" || sent.Sub(replaced) > bound) {
			t.Fatalf("%v after the write, a read got %s", sent.Sub(replaced), got)
		}
	}
}

func TestPrimaryThatMayHaveBeenReplacedGivesNoLease(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 1, Replicas: 1})
	edge := startEdge(t, c.Nodes[0].URL)
	reader := overRESP(t, edge)
	reader.do("set k v")
	hold(t, edge, "k", "v")
	c.Nodes[1].Stop() // The primary still reaches the edge, but cannot know that the other has not taken over.
	eventually(t, "the read fails", func() bool {
		got := reader.do("get k")
		if got != "v" && (!strings.HasPrefix(got, "-STALE") || !strings.Contains(got, "CLUSTERDOWN")) {
			t.Fatalf("got %s", got)
		}
		return got != "v"
	})
	c.Nodes[1].Restart()
	hold(t, edge, "k", "v")
}

func TestLosingAPartitionLeavesTheOtherSlotsServed(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 3})
	doors, lost := allDoors(t, c.Nodes[0], c.Nodes[1]), c.Primary(slotOf(high))
	doors[0].pipeline("set "+low+" v", "set "+high+" v")
	lost.Stop()
	for _, d := range doors {
		d.expect("set "+low+" w", "OK")
		d.expect("get "+low, "w")
	}
	for _, d := range doors {
		d.await("get "+high, "-STALE...")
		if got := d.do("incr " + high); !strings.HasPrefix(got, "-TRYAGAIN") || !strings.Contains(got, lost.URL) {
			t.Errorf("%s got %s", d.name, got)
		}
		if got := d.pipeline("get "+high, "set "+low+" x", "get "+low); got[2] != "x" {
			t.Errorf("%s got %v", d.name, got)
		}
	}
	lost.Restart()
	for _, d := range doors {
		d.await("get "+high, "<nil>")
	}
}

func TestWaitEdgesAndSyncTokensCoverAllOwners(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 2, Settings: host.Settings{"max-staleness": "500ms"}})
	edge := startEdge(t, c.Nodes[0].URL)
	far := startEdge(t, edge.WebSocketURL())
	reader, headers := embedded(t, far), http.Header{}
	writer, restWriter, restReader := embedded(t, c.Nodes[0].Node), overREST(t, c.Nodes[0].Node, headers), overREST(t, far, headers)
	for i, waiter := range slices.Repeat([]door{overRESP(t, c.Nodes[0].Node), writer, overRESP(t, startEdge(t, c.Nodes[1].URL))}, 10) {
		writer.do("set " + high + " valid")
		hold(t, far, high, "valid")
		writer.do("del " + high)
		waiter.expect("waitedges 0", "OK")
		reader.expect("get "+high, "<nil>")
		restWriter.do(fmt.Sprint("set ", high, " ", i))
		restReader.expect("get "+high, strconv.Itoa(i))
	}
}

func TestWaitEdgesAllowsForLeasesFromASlotsLastOwner(t *testing.T) {
	const bound = time.Second
	c := startCluster(t, clustertest.Options{Groups: 2, Settings: host.Settings{"max-staleness": bound.String()}})
	d := embedded(t, c.Nodes[0].Node)
	d.expect("waitedges 0", "OK")
	begun := time.Now()
	c.MoveTo(slotsOf(low), c.Nodes[1])
	if d.expect("waitedges 0", "OK"); time.Since(begun) < bound {
		t.Errorf("WAITEDGES returned %v after the move began", time.Since(begun))
	}
}

func fill(d door, count int) (keys []string) {
	var lines []string
	for i := range count {
		keys, lines = append(keys, fmt.Sprint("k", i)), append(lines, fmt.Sprint("set k", i, " ", i))
	}
	d.pipeline(lines...)
	slices.Sort(keys)
	return keys
}

func words(reply string) []string {
	return strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(reply))
}

// scan returns the keys of a whole scan in order, and calls between after each step.
func scan(d door, between func(cursor uint64)) (keys []string) {
	d.t.Helper()
	for cursor := "0"; ; {
		reply := words(d.do("scan " + cursor + " count 7"))
		if cursor, keys = reply[0], append(keys, reply[1:]...); cursor == "0" {
			return slices.Sorted(slices.Values(keys))
		}
		between(must(strconv.ParseUint(cursor, 10, 53))(d.t))
	}
}

func TestCommandsCoverTheWholeCluster(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 2, Replicas: 1})
	c.MoveTo(topology.Slots{First: 2000, End: 5000}, c.Nodes[1]) // So each owner has two runs of slots.
	for _, d := range allDoors(t, c.Nodes[0], c.Nodes[3]) {
		keys := fill(d, 100)
		d.expect("dbsize", "100")
		for _, got := range [][]string{slices.Sorted(slices.Values(words(d.do("keys *")))), scan(d, func(uint64) {})} {
			if !slices.Equal(got, keys) {
				t.Fatalf("%s lists %v", d.name, got)
			}
		}
		d.expect("wait 1 0", "1")
		d.expect("scan soon", "-ERR invalid cursor")
		for range 2 { // The second time, edges have copies.
			d.expect("mget k1 k2 none k3 k1", "[1 2 <nil> 3 1]")
			d.expect("exists k1 k2 none k1", "3")
		}
		d.expect("touch k1 k2 none", "2")
		d.expect("del k1 k2 none", "2")
		d.expect("unlink k2 k3 k4", "2")
		d.expect("mset k1 1 k2 2", "-CROSSSLOT...")
		d.expect("rename k5 k6", "-CROSSSLOT...")
		if got := d.pipeline("set k1 1", "flushall", "randomkey", "set "+high+" v", "dbsize", "randomkey", "flushdb", "dbsize"); fmt.Sprint(got) != "[OK OK <nil> OK 1 {a} OK 0]" {
			t.Fatalf("%s got %v", d.name, got)
		}
		digest := d.do("script load return·7")
		d.expect("script exists "+digest+" 0", "[1 0]")
		d.expect("evalsha "+digest+" 1 "+low, "7")
		d.expect("evalsha "+digest+" 1 "+high, "7")
		d.expect("evalsha "+digest+" 0", "7")
		d.expect("script flush", "OK")
		d.expect("evalsha "+digest+" 1 "+high, "-NOSCRIPT...")
		d.expect("eval return·7 1 "+low, "7")
		d.expect("script exists "+digest, "[0]")
	}
}

func TestScanMissesNoKeyOfASlotThatMoves(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 2})
	d := overRESP(t, startEdge(t, c.Nodes[0].URL))
	keys := fill(d, 50)
	for i := range 400 {
		keys = append(keys, fmt.Sprint(low, i))
		d.do(fmt.Sprint("set ", low, i, " v"))
	}
	steps := 0
	got := scan(d, func(cursor uint64) {
		if uint16(cursor>>32)%16384 == uint16(slotOf(low)) {
			if steps++; steps == 4 {
				c.MoveTo(slotsOf(low), c.Nodes[1])
			}
		}
	})
	if slices.Sort(keys); steps < 4 || !slices.Equal(slices.Compact(got), keys) {
		t.Errorf("after %d steps in the slot, the scan has %d of %d keys", steps, len(slices.Compact(got)), len(keys))
	}
}

func TestFirstCommandOfAnEdgeCoversTheCluster(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 2})
	fill(embedded(t, c.Nodes[0].Node), 20)
	for line, want := range map[string]string{"dbsize": "20", "mget k1 k2 k3": "[1 2 3]"} {
		embedded(t, startNode(t, host.Settings{"upstream": c.Nodes[0].URL})).expect(line, want)
	}
}

func TestOnlyRESPClientsOfANodeAreRedirected(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 2})
	overRESP(t, c.Nodes[0].Node).expect("get "+high, "-MOVED...")
	embedded(t, c.Nodes[0].Node).expect("set "+low+" v", "OK")
	sessions := func() string { return embedded(t, c.Nodes[1].Node).do("client list") }
	before := strings.Count(sessions(), "\n")
	embedded(t, c.Nodes[0].Node).expect("get "+high, "<nil>")
	if after := strings.Count(sessions(), "\n"); after != before+1 || figure(t, c.Nodes[1].Node, "edges") != 0 {
		t.Errorf("the owner had %d sessions, and now has %s", before, sessions())
	}
}

func TestReplicaRefusesEdges(t *testing.T) {
	t.Parallel()
	primary, replica := startNode(t, nil), startNode(t, nil)
	linked, both := startEdge(t, replica.WebSocketURL()), startEdge(t, replica.WebSocketURL()+","+primary.WebSocketURL())
	embedded(t, primary).do("set k v")
	hold(t, both, "k", "<nil>")
	overRESP(t, replica).expect("replicaof "+strings.Replace(primary.HTTPAddr(), ":", " ", 1), "OK")
	eventually(t, "the cause is named", func() bool { return strings.Contains(embedded(t, linked).do("get k"), "is a replica") })
	hold(t, both, "k", "v")
}

func TestUsersAndFunctionsSpreadFromAnyDoor(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 2, Replicas: 1})
	doors := allDoors(t, c.Nodes[0], c.Nodes[3])
	for i, d := range doors {
		name := fmt.Sprint("f", i)
		library := fmt.Sprintf("#!lua·name=%s¶redis.register_function('%s',function()·return·7·end)", name, name)
		d.expect("function load "+library, name)
		d.expect("fcall "+name+" 1 "+low, "7")
		d.expect("fcall "+name+" 1 "+high, "7")
	}
	edge := startEdge(t, c.Nodes[1].URL)
	doors[0].expect("acl setuser ann on >pw ~"+low+"* +@all", "OK")
	ann := overRESP(t, edge)
	ann.await("auth ann pw", "OK")
	c.MoveTo(slotsOf(low), c.Nodes[1])
	ann.expect("set "+low+" v", "OK")
	ann.expect("mget "+low+" "+high, "-NOPERM...")
	doors[0].expect("set "+high+" v", "OK")
	ann.expect("keys *", "["+low+"]")
}
