package linked

import (
	"strconv"
	"testing"

	"github.com/brinkcache/brink/edge/link"
)

func TestPubSub(t *testing.T) {
	owner, edge := startPair(t)
	far := edge.startEdge()
	subscribers := []*client{edge.connect(), edge.connect(), far.connect()}
	for _, c := range subscribers {
		c.send("subscribe news", "ssubscribe part")
		c.expectNext(`["subscribe" "news" 1]`, `["ssubscribe" "part" 1]`)
	}
	patterned := far.connect("hello 3")
	patterned.expect("psubscribe n*", `>["psubscribe" "n*" 1]`)
	for _, n := range []*node{owner, edge, far} {
		publisher := n.connect()
		publisher.expect("publish news hello", "2") // One edge, by channel and by pattern.
		publisher.expect("spublish part bye", "1")
		for _, c := range subscribers {
			c.expectNext(`["message" "news" "hello"]`, `["smessage" "part" "bye"]`)
		}
		patterned.expectNext(`>["pmessage" "n*" "news" "hello"]`)
	}
	for _, c := range append(subscribers, patterned) {
		_ = c.conn.Close()
	}
	owner.connect().await("publish news anyone", "0")
}

func TestSubscriberLosesNothingOrIsDisconnected(t *testing.T) {
	owner, edge := startPair(t)
	c := edge.connect("subscribe news")
	edge.link.BlackHole()
	owner.connect("publish news meanwhile")
	edge.link.Mend()
	c.expectNext(`["message" "news" "meanwhile"]`)

	edge.link.Retarget(startOwner(t).HTTPAddr())
	owner.Close()
	c.expectClosed()
}

func TestClientTracking(t *testing.T) {
	owner, edge := startPair(t)
	writer := owner.connect("set k 1", "setrange big "+strconv.Itoa(link.MaxStringBytes)+" x")
	c := edge.connect("hello 3", "client tracking on")
	c.expect("get k", `"1"`)
	writer.do("set k 2")
	c.expectNext(`>["invalidate" ["k"]]`)

	// The edge hears of no change to a key that it does not hold.
	c.send("getrange big -1 -1")
	c.expectNext(`"x"`, `>["invalidate" ["big"]]`)
}

func TestClientTrackingEndsWithTheLease(t *testing.T) {
	_, edge := startPair(t, brief)
	c := edge.connect("hello 3", "client tracking on", "get k")
	edge.link.BlackHole()
	eventually(t, "all is invalidated", func() bool { return c.read() == `>["invalidate" nil]` })
}

func TestBroadcastTracking(t *testing.T) {
	t.Parallel()
	owner := startOwner(t)
	middle := owner.startEdge()
	far := middle.startEdge("space 1 local")
	writer := owner.connect("set user:held 1")
	for _, n := range []*node{middle, far} {
		c := n.connect("hello 3", "client tracking on bcast prefix user: prefix post:")
		c.expect("exists user:held", "1")
		writer.do("mset user:1 a other b user:held 2")
		c.expectNext(`>["invalidate" ["user:1" "user:held"]]`)
		c.expect("get user:held", `"2"`)
		writer.do("set post:1 a px 1")
		c.expectNext(`>["invalidate" ["post:1"]]`, `>["invalidate" ["post:1"]]`)
		c.expect("client tracking off", "+OK")
		owner.awaitFigure("tracking_total_prefixes", 0)
	}

	c := far.connect("hello 3", "client tracking on bcast")
	owner.connect("select 1", "set theirs 1")
	far.connect("dbsize", "select 1", "set ours 1")
	c.expectNext(`>["invalidate" ["ours"]]`)
	writer.do("flushall")
	c.expectNext(`>["invalidate" nil]`)

	successor := startOwner(t)
	middle.link.Retarget(successor.HTTPAddr())
	middle.link.Mend()
	c.expectNext(`>["invalidate" nil]`)
	successor.awaitFigure("tracking_total_prefixes", 1)
	successor.connect("set k v")
	eventually(t, "the new owner's change arrives", func() bool { return c.read() == `>["invalidate" ["k"]]` })
}

func TestWokenReadIsTrackedForItsReader(t *testing.T) {
	t.Parallel()
	owner := startOwner(t)
	reader, writer := owner.connect("hello 3", "client tracking on"), owner.connect("hello 3", "client tracking on")
	reader.send("xread block 0 streams s $")
	owner.awaitFigure("blocked_clients", 1)
	writer.expect("xadd s 1-1 f v", `"1-1"`)
	reader.read()
	reader.read() // The reply and the invalidation of the empty stream, in either order.
	owner.connect("xadd s 2-1 f v")
	reader.expectNext(`>["invalidate" ["s"]]`)
	writer.expect("ping", "+PONG")
}

func TestSubscriberBelowAnotherEdgeIsDisconnectedToo(t *testing.T) {
	owner, middle := startPair(t)
	c := middle.startEdge().connect("subscribe news")
	middle.link.Retarget(startOwner(t).HTTPAddr())
	owner.Close()
	c.expectClosed()
}
