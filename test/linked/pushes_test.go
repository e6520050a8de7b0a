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

	c.expect("get k", `"2"`)
	edge.link.BlackHole()
	c.expectNext(`>["invalidate" nil]`)

	edge.connect().expect("client tracking on bcast", "-ERR BCAST does not work at an edge...")
}
