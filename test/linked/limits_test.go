package linked

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestSmallQuotaIsExactAcrossNodes(t *testing.T) {
	owner, edge := startPair(t)
	clients := []*client{owner.connect(), edge.connect(), edge.startEdge().connect()}
	for i := range 100 {
		clients[i%3].expect("quota k 100 60000", fmt.Sprintf("[1 %d ...", 99-i))
	}
	for _, c := range clients {
		c.expect("quota k 100 60000", "[0 0 ...")
	}
}

func TestEdgeRemembersARefusalUntilItCanChange(t *testing.T) {
	owner, edge := startPair(t)
	c := edge.connect("quota k 5 60000 4", "quota k 5 60000 2")
	edge.awaitFigure("copies_fetched", 1)
	for range 10 {
		c.expect("quota k 5 60000 2", "[0 1 ...")
	}
	owner.expectFigure("cmdstat_quota", 2)
	c.expect("quota k 5 60000 1", "[1 0 ...")
	c.expect("quota k 6 60000 1", "[1 0 ...")
	c.send("quota k 6 60000", "del k", "quota k 6 60000")
	c.expectNext("[0 0 ...", "1", "[1 5 ...")
}

func TestBusyQuotaIsDecidedAtTheEdgesAndNeverExceeded(t *testing.T) {
	owner, edge := startPair(t)
	const limit, batch = 60_000, 100
	pipeline := slices.Repeat([]string{fmt.Sprint("quota k ", limit, " 600000")}, batch)
	var admitted atomic.Int64
	drain := func(c *client) {
		for refused := false; !refused; {
			c.send(pipeline...)
			for range batch {
				if refused = c.value().Items[0].Text == "0"; !refused {
					admitted.Add(1)
				}
			}
		}
	}
	var running sync.WaitGroup
	for _, c := range []*client{edge.connect(), edge.startEdge().connect(), owner.startEdge().connect()} {
		running.Go(func() { drain(c) })
	}
	running.Wait()
	if forwarded := owner.figure("cmdstat_quota"); forwarded > limit/2 {
		t.Errorf("the owner decided %d calls", forwarded)
	}
	direct := owner.connect()
	eventually(t, "the edges give back what they did not use", func() bool {
		drain(direct)
		return admitted.Load() >= limit
	})
	if admitted.Load() != limit {
		t.Errorf("%d were admitted", admitted.Load())
	}
}

func TestQuotaFailsClosed(t *testing.T) {
	owner, edge := startPair(t, "max-staleness 500ms")
	c := edge.connect()
	eventually(t, "the edge leases", func() bool {
		c.send(slices.Repeat([]string{"quota k 1000000 600000"}, 50)...)
		c.expectNext(slices.Repeat([]string{"..."}, 50)...)
		return owner.figure("cmdstat_quotalease") > 0
	})
	c.expect("quota k 10 600000", "[0 0 ...") // Tokens serve only their own limit.
	edge.link.Cut()
	c.await("quota k 1000000 600000", "-...")
}

// claimed returns the token in the reply that grants a right.
func (c *client) claimed() string {
	c.t.Helper()
	v := c.value()
	if len(v.Items) != 2 || v.Items[0].Text != "fill" {
		c.t.Fatalf("got %s, want a right", v)
	}
	return v.Items[1].Text
}

func (c *client) claim(key string) string {
	c.t.Helper()
	c.send("claim " + key + " 60000 0")
	return c.claimed()
}

func TestOneCallerFillsWhileTheRestWait(t *testing.T) {
	owner, edge := startPair(t)
	loader := edge.connect()
	right := loader.claim("page")
	waiters := []*client{owner.connect(), edge.connect(), edge.startEdge().connect()}
	for _, c := range waiters {
		c.send("claim page 60000 0")
	}
	owner.awaitFigure("blocked_clients", len(waiters))
	loader.expect("claim page 60000 1", "nil*")
	loader.expect("fill page guess forged", "0")
	loader.expect("fill other "+right+" misplaced", "0")
	loader.expect("fill page "+right+" body 60000", "1")
	for _, c := range waiters {
		c.expectNext(`["value" "body"]`)
	}
	loader.expect("fill page "+right+" twice", "0")

	loader.expect("get page", `"body"`)
	calls := owner.figure("cmdstat_claim")
	loader.expect("claim page 60000 0", `["value" "body"]`)
	owner.expectFigure("cmdstat_claim", calls)
}

func TestAnyWriteVoidsTheRight(t *testing.T) {
	owner, edge := startPair(t)
	loader, other := owner.connect(), edge.connect()
	for _, write := range []string{
		"del page", "flushdb", "flushall", "swapdb 0 1", "expire page 1", "set page v;del page", "multi;unlink page;exec",
		`eval "redis.call('del', KEYS[1])" 1 page`, "select 1;set page v px 1;move page 0;select 0",
	} {
		stale := loader.claim("page")
		for line := range strings.SplitSeq(write, ";") {
			other.do(line)
		}
		loader.await("exists page", "0")
		fresh := other.claim("page")
		loader.expect("fill page "+stale+" stale", "0")
		other.expect("fill page "+fresh+" fresh", "1")
		other.do("del page")
	}
}

func TestRightPassesOnWhenItExpiresOrIsGivenUp(t *testing.T) {
	_, edge := startPair(t)
	first, second := edge.connect(), edge.connect()
	first.send("claim page 20 0")
	expired := first.claimed()
	right := second.claim("page")
	first.expect("fill page "+expired+" late", "0")
	first.send("claim page 60000 0")
	second.expect("unclaim page "+right, "1")
	first.claimed()
}

func TestOpenRightsAreCapped(t *testing.T) {
	t.Parallel()
	owner := startOwner(t, "max-claims 2")
	c, waiter := owner.connect(), owner.connect()
	voided := c.claim("a")
	c.claim("b")
	c.do("del a") // Its loader is still at work, so it still counts.
	c.expect("claim c 60000 5", "nil*")
	waiter.send("claim c 60000 0")
	c.expect("fill a "+voided+" v", "0")
	waiter.claimed()

	c.expect("claim k 0 0", "-ERR the hold must be...")
	c.expect("claim k 1 -1", "-ERR timeout is negative")
	c.expect("fill k t v 0", "-ERR invalid expire time...")
	c.do("rpush list a")
	c.expect("claim list 1 1", "-WRONGTYPE...")
}

func TestReadOnlyScriptsRunAtTheEdge(t *testing.T) {
	owner, edge := startPair(t)
	const script = `"return {redis.call('get', KEYS[1]), redis.pcall('get', '{t}undeclared')}"`
	writer, c := owner.connect("mset {t}a 1 {t}undeclared 1"), edge.connect()
	digest := must(strconv.Unquote(writer.do("script load " + script)))(t)
	staysAtTheEdge := func(line, want string) {
		t.Helper()
		eventually(t, "the edge answers "+line, func() bool {
			requests := edge.figure("upstream_requests")
			c.expect(line, want)
			return edge.figure("upstream_requests") == requests
		})
	}
	staysAtTheEdge("evalsha_ro "+digest+" 1 {t}a", `["1" "1"]`)
	c.do("mset {t}a 2 {t}undeclared 2")
	staysAtTheEdge("eval_ro "+script+" 1 {t}a", `["2" "2"]`)

	// What the copies cannot answer goes to the owner whole.
	writer.do("set {t}unread v")
	c.expect(`eval_ro "return #redis.call('keys', '{t}*')" 1 {t}a`, "3")
	c.expect(`eval_ro "return redis.call('del', KEYS[1])" 1 {t}a`, "-ERR Write commands are not allowed...")
	c.expect("eval_ro return 2 a b", "-CROSSSLOT...")
	c.do("script flush")
	c.expect("evalsha_ro "+digest+" 1 {t}a", "-NOSCRIPT...")
}

func TestOpenWindowIsNeverEvicted(t *testing.T) {
	t.Parallel()
	c := startOwner(t, "maxmemory 1mb", "maxmemory-policy allkeys-random").connect("quota k 1 600000")
	c.expectEach(0, 5000, "set filler%d "+strings.Repeat("v", 1000), "+OK")
	// With nothing else left to evict, it fails closed.
	key := strings.Repeat("k", 1000)
	for i := 0; !strings.HasPrefix(c.do(fmt.Sprint("quota ", key, i, " 1 600000")), "-OOM"); i++ {
		if i > 5000 {
			t.Fatal("the node never filled up")
		}
	}
	c.expect("exists k "+key+"0", "2")
}

func TestOpenWindowIsNotEvictedAfterARestart(t *testing.T) {
	t.Parallel()
	store := []string{"dir " + t.TempDir(), "appendfsync no", "maxmemory 1mb", "maxmemory-policy allkeys-lru"}
	first := startOwner(t, store...)
	first.connect("quota saved 1 600000", "save", "quota logged 1 600000", "set lookalike 1/1700000000000 ex 600")
	first.Close()
	c := startOwner(t, store...).connect()
	c.expectEach(0, 5000, "set filler%d "+strings.Repeat("v", 1000), "+OK")
	c.expect("quota saved 1 600000", "[0 0 ...")
	c.expect("quota logged 1 600000", "[0 0 ...")
	c.expect("exists lookalike", "0")
}

func TestDeletingAQuotaVoidsItsTokens(t *testing.T) {
	owner, middle := startBriefPair(t)
	direct, c := owner.connect(), middle.startEdge().connect()
	const call = "quota k 1000000 600000"
	for _, remove := range []func(){
		func() { direct.do("del k"); direct.expect("waitedges 0", "+OK") },
		func() { c.do("del k") },
		func() { c.do("flushall") },
	} {
		eventually(t, "the edge has tokens", func() bool {
			c.send(slices.Repeat([]string{call}, 100)...)
			c.expectNext(slices.Repeat([]string{"[1 ..."}, 100)...)
			requests := middle.figure("cmdstat_quota") + middle.figure("upstream_requests")
			c.do(call)
			return middle.figure("cmdstat_quota")+middle.figure("upstream_requests") == requests
		})
		remove()
		c.do(call)
		direct.expect("exists k", "1") // Only the owner can have started a window.
	}
}
