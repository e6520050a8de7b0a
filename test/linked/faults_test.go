package linked

import (
	"strings"
	"testing"
)

func TestBlackHoledEdgeRefusesReadsOnceItsLeaseIsOver(t *testing.T) {
	t.Parallel()
	owner := startOwner(t, "max-staleness 300ms")
	edge := owner.startEdge() // The smallest bound on the path applies.
	far := edge.startEdge()
	writer := owner.connect("set login valid")
	readers := []*client{edge.connect("get login"), far.connect("get login")}
	edge.link.BlackHole()
	writer.do("del login")
	writer.expect("waitedges 0", "+OK")
	for _, c := range readers {
		c.expect("get login", "-STALE this edge cannot answer within max-staleness (300ms)...")
	}
	readers[0].expect("set k v", "-TRYAGAIN the command was not run...")

	edge.link.Mend()
	for _, c := range readers {
		c.await("get login", "nil$")
	}
}

func TestServeStale(t *testing.T) {
	owner, edge := startPair(t, "max-staleness 100ms", "serve-stale yes")
	owner.connect("set k old")
	c := edge.connect()
	eventually(t, "the key is held", func() bool { return c.do("get k") != "" && edge.figure("copies_fetched") > 0 })
	edge.link.Cut()
	c.await("get other", "-STALE...")
	c.expect("get k", `"old"`)
}

func TestResumedLinkKeepsTheCopiesAndMissesNoChange(t *testing.T) {
	owner, edge := startPair(t)
	writer := owner.connect("mset kept 1 changed 1")
	c := edge.connect("mget kept changed")
	edge.link.BlackHole()
	writer.do("set changed 2")
	edge.link.Mend()
	edge.awaitFigure("upstream_resumes", 1)
	c.await("mget kept changed", `["1" "2"]`)
	edge.expectFigure("copies_invalidated", 1)
	edge.expectFigure("upstream_resets", 0)
}

func TestRestartedOwnerDropsTheCopies(t *testing.T) {
	owner, edge := startPair(t)
	owner.connect("set k old")
	c := edge.connect("get k", "get fresh")
	successor := startOwner(t)
	successor.connect("set fresh v")
	edge.link.Retarget(successor.HTTPAddr())
	owner.Close()
	edge.awaitFigure("upstream_resets", 1)
	c.expect("mget k fresh", `[nil$ "v"]`)
}

func TestResentWriteGetsItsFirstReply(t *testing.T) {
	owner, edge := startPair(t)
	direct, c := owner.connect(), edge.connect()
	edge.link.LoseReplies()
	c.send("incr n")
	direct.await("get n", `"1"`)
	edge.link.BlackHole()
	c.send("incr n")
	edge.link.Mend()
	c.expectNext("1", "2")
	direct.expect("get n", `"2"`)
}

func TestUnknownOutcome(t *testing.T) {
	owner, edge := startPair(t)
	direct, c := owner.connect(), edge.connect()
	edge.link.LoseReplies()
	c.send("incr n")
	direct.await("get n", `"1"`)
	edge.link.Cut()
	c.expectNext("-UNKNOWN the command may or may not have been applied...")
	c.expect("incr n", "-TRYAGAIN the command was not run...")
	edge.link.Mend()
	edge.awaitLink()
	c.expect("incr n", "2")
	owner.awaitFigure("edges", 1)
}

func TestEdgeStartsWithoutItsUpstream(t *testing.T) {
	owner, first := startPair(t)
	first.link.Cut()
	edge := startOwner(t, "upstream ws://"+first.link.Addr(), "space 1 local")
	edge.connect("select 1").expect("incr n", "1")
	c := edge.connect()
	c.expect("get k", "-STALE...")
	owner.connect("set k v")
	first.link.Mend()
	c.await("get k", `"v"`)
}

func TestEdgeTriesEachUpstream(t *testing.T) {
	owner, first := startPair(t)
	first.link.Cut()
	startOwner(t, "upstream ws://"+first.link.Addr()+","+owner.WebSocketURL()).awaitLink()
}

func TestWrongUpstreamTokenIsNamed(t *testing.T) {
	t.Parallel()
	c := startOwner(t, "upstream "+startOwner(t).WebSocketURL(), "upstream-token wrong").connect()
	eventually(t, "the cause is named", func() bool { return strings.Contains(c.do("get k"), "WRONGPASS") })
}

func TestWaitEdges(t *testing.T) {
	t.Parallel()
	owner := startOwner(t, "max-staleness 500ms")
	edge := owner.startEdge("max-staleness 500ms")
	far := edge.startEdge("max-staleness 500ms")
	reader := far.connect()
	for _, writer := range []*client{owner.connect(), owner.startEdge().connect()} {
		for range 20 {
			writer.do("set login valid")
			reader.await("get login", `"valid"`)
			writer.do("del login")
			writer.expect("waitedges 0", "+OK")
			reader.expect("get login", "nil$")
		}
		writer.expect("waitedges soon", "-ERR timeout is not an integer or out of range")
	}
}

func TestWaitEdgesTimesOutWhileUnknownEdgesMayHoldLeases(t *testing.T) {
	t.Parallel()
	startOwner(t).connect().expect("waitedges 10", "-ERR WAITEDGES timed out...")
}

func TestWriteOfAClientThatHasGoneIsNotAppliedLongAfter(t *testing.T) {
	owner, edge := startPair(t) // So STALE says that the edge has given the link up.
	c, other, requests := edge.connect(), edge.connect(), edge.figure("upstream_requests")
	id := c.do("client id")
	edge.link.BlackHole()
	c.send("set k old")
	edge.awaitFigure("upstream_requests", requests+1)
	other.expect("client kill id "+id, "1")
	c.expectClosed()
	edge.link.Cut()
	other.await("dbsize", "-STALE...")
	other.expect("incr n", "-TRYAGAIN...")
	direct := owner.connect("set k new")
	edge.link.Mend()
	edge.awaitLink()
	direct.expect("get k", `"new"`)
}
