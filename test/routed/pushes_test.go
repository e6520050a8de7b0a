package routed

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/edge/outbox"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/clustertest"
)

// A feed is what a follower, watcher or subscriber has been told.
type feed struct {
	t    *testing.T
	name string
	told chan string
}

func startFeed(t *testing.T, name string, run func(ctx context.Context, tell func(string))) feed {
	f, done := feed{t, name, make(chan string, 1<<12)}, make(chan struct{})
	go func() {
		defer close(done)
		run(t.Context(), func(what string) { f.told <- what })
	}()
	t.Cleanup(func() { <-done })
	return f
}

func (f feed) next() (what string) {
	f.t.Helper()
	eventually(f.t, f.name+" is told more", func() bool { return len(f.told) > 0 })
	return <-f.told
}

func (f feed) expect(want string) {
	f.t.Helper()
	if got := f.next(); !matches(got, want) {
		f.t.Fatalf("%s got %s, want %s", f.name, got, want)
	}
}

func TestFollowersAndWatchersMissNothing(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 2, Replicas: 1, Store: true, Settings: host.Settings{"max-staleness": "1h"}})
	edge := startEdge(t, c.Nodes[0].URL)
	var followers, watchers []feed
	for name, n := range map[string]*host.Node{"node 0": c.Nodes[0].Node, "node 3": c.Nodes[3].Node, "edge": edge, "far": startEdge(t, edge.WebSocketURL())} {
		socket := dialSocket(t, n)
		followers = append(followers, startFeed(t, "the follower at "+name, func(ctx context.Context, tell func(string)) {
			for entry, err := range socket.Follow(ctx, low, "0") {
				tell(fmt.Sprint(entry.ID, " ", entry.Gap || entry.Reset, " ", err))
			}
		}))
		watchers = append(watchers, startFeed(t, "the watcher at "+name, func(ctx context.Context, tell func(string)) {
			for value := range socket.Watch(ctx, "xlen", low) {
				tell(showValue(value))
			}
		}))
	}
	writer, count := overRESP(t, edge), 0
	for _, change := range []func(){
		func() {},
		func() { c.MoveTo(slotsOf(low), c.Nodes[1]) },
		func() { c.MoveTo(slotsOf(low), c.Nodes[0]) },
		func() { c.HandOver(c.Nodes[2]) },
		func() { c.Settle(); c.Nodes[2].Stop() },
	} {
		from := count
		for i := range 20 {
			if count++; i == 10 {
				change()
			}
			writer.expect(fmt.Sprint("xadd ", low, " ", count, " f v"), fmt.Sprint(count, "-0"))
		}
		for _, f := range followers {
			for id := from + 1; id <= count; id++ {
				f.expect(fmt.Sprint(id, "-0 false <nil>"))
			}
		}
		for _, w := range watchers {
			for seen := from; seen < count; {
				got := w.next()
				length, err := strconv.Atoi(got)
				if err != nil || length < seen {
					t.Fatalf("%s got %s after %d", w.name, got, seen)
				}
				seen = length
			}
		}
	}
}

// subscribe returns a feed of the confirmations and messages. An error ends it, where go-redis would reconnect.
func subscribe(t *testing.T, n *host.Node, how func(*redis.Client, context.Context, ...string) *redis.PubSub, channel string) feed {
	s := how(dialRESP(t, n), t.Context(), channel)
	f := startFeed(t, "the subscriber at "+n.Addr(), func(ctx context.Context, tell func(string)) {
		for {
			switch event, err := s.Receive(ctx); event := event.(type) {
			case *redis.Message:
				tell(event.Payload)
			case *redis.Subscription:
				tell(event.Kind)
			default:
				tell(show(nil, err))
				return
			}
		}
	})
	t.Cleanup(func() { _ = s.Close() })
	return f
}

func TestPublishReachesEveryNodeOnceAndInOrder(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 2, Replicas: 1})
	edge := startEdge(t, c.Nodes[0].URL)
	nodes := []*host.Node{c.Nodes[0].Node, c.Nodes[2].Node, c.Nodes[3].Node, edge, startEdge(t, edge.WebSocketURL())}
	var subscribers []feed
	publishAtEach := func() {
		t.Helper()
		for i, n := range nodes {
			overRESP(t, n).pipeline(fmt.Sprint("publish news a", i), fmt.Sprint("publish news b", i))
			for _, s := range subscribers {
				s.expect(fmt.Sprint("a", i))
				s.expect(fmt.Sprint("b", i))
			}
		}
	}
	add := func(n *host.Node, how func(*redis.Client, context.Context, ...string) *redis.PubSub, name, confirmation string) {
		t.Helper()
		subscribers = append(subscribers, subscribe(t, n, how, name))
		subscribers[len(subscribers)-1].expect(confirmation)
		publishAtEach()
	}
	for _, n := range nodes {
		add(n, (*redis.Client).Subscribe, "news", "subscribe")
	}
	c.HandOver(c.Nodes[2])
	publishAtEach()
	c.Settle()
	c.Nodes[1].Stop()
	embedded(t, edge).await("dbsize", "0")
	for _, n := range nodes {
		add(n, (*redis.Client).PSubscribe, "n*", "psubscribe")
	}
}

func TestShardChannelsBelongToTheirGroup(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 2, Replicas: 1})
	edge := startEdge(t, c.Nodes[0].URL)
	overRESP(t, c.Nodes[1].Node).expect("spublish "+low+" m", "-MOVED...")
	overRESP(t, c.Nodes[0].Node).expect("ssubscribe "+low+" "+high, "-CROSSSLOT...")
	subscribe(t, c.Nodes[3].Node, (*redis.Client).SSubscribe, low).expect("-MOVED...")
	var subscribers []feed
	for _, n := range []*host.Node{edge, c.Nodes[0].Node, c.Nodes[2].Node} {
		subscribers = append(subscribers, subscribe(t, n, (*redis.Client).SSubscribe, low))
		subscribers[len(subscribers)-1].expect("ssubscribe")
	}
	for _, d := range []door{overRESP(t, c.Nodes[0].Node), overRESP(t, c.Nodes[2].Node), overRESP(t, edge), embedded(t, c.Nodes[1].Node)} {
		d.do("spublish " + low + " m")
		for _, s := range subscribers {
			s.expect("m")
		}
	}
	c.MoveTo(slotsOf(low), c.Nodes[1])
	subscribers[1].expect("sunsubscribe")
	subscribers[2].expect("sunsubscribe")
	overRESP(t, c.Primary(slotOf(low)).Node).do("spublish " + low + " moved")
	subscribers[0].expect("moved")
}

func TestKeyspaceEventsStayOnTheirNodeButReachEdges(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 2, Settings: host.Settings{"notify-keyspace-events": "E$"}})
	atNode := subscribe(t, c.Nodes[0].Node, (*redis.Client).PSubscribe, "*")
	atEdge := subscribe(t, startEdge(t, c.Nodes[0].URL), (*redis.Client).PSubscribe, "*")
	atNode.expect("psubscribe")
	atEdge.expect("psubscribe")
	embedded(t, c.Nodes[1].Node).pipeline("set "+high+" v", "publish news after")
	atEdge.expect(high)
	atNode.expect("after")
}

func TestSubscriptionCoversANodeThatHasJustComeBack(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 3})
	edge, back := startEdge(t, c.Nodes[0].URL), c.Primary(slotOf(high))
	before := subscribe(t, edge, (*redis.Client).Subscribe, "news")
	before.expect("subscribe")
	back.Stop()
	embedded(t, edge).await("get "+high, "-STALE...") // So the edge has come to dial seldom.
	back.Restart()
	c.Primary(slotOf(high))
	after := subscribe(t, edge, (*redis.Client).PSubscribe, "n*")
	after.expect("psubscribe")
	embedded(t, back.Node).do("publish news again")
	before.expect("again")
	after.expect("again")
}

func TestSubscriberThatMayHaveMissedALiveNodesMessagesIsDisconnected(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 2})
	s := subscribe(t, startEdge(t, c.Nodes[0].URL), (*redis.Client).Subscribe, "news")
	s.expect("subscribe")
	c.Nodes[1].Proxy.Cut()
	for range outbox.MaxBacklogBytes>>20 + 24 { // Some may go into the socket that is closing.
		c.Nodes[1].Do(t.Context(), "publish", "news", make([]byte, 1<<20))
	}
	c.Nodes[1].Proxy.Mend()
	s.expect("-EOF")
}

func TestNodeThatCannotReachItsAdvertisedURLStillServesItsOwnSlots(t *testing.T) {
	c := startCluster(t, clustertest.Options{Groups: 1})
	c.Nodes[0].Proxy.Cut()
	d := overSocket(t, c.Nodes[0].Node)
	d.expect("rpush k v", "1")
	d.expect("blpop k 0", "[k v]")
}
