package linked

import (
	"slices"
	"strconv"
	"testing"
)

func TestForwardedRepliesAreExact(t *testing.T) {
	owner, edge := startPair(t)
	far := edge.startEdge()
	lines := []string{
		"flushall", "set k v", "set k v nx", "incr k", `set bin "\xff\x00"`, "getdel bin", "zadd z 1.5 a 2 b inf c", "zincrby z 1 a",
		"zpopmax z 2", "sadd s m", "spop s 1", "blpop none 0.001", "lmpop 1 none left", "hset h f v", "hscan h 0", "xadd x 1-1 f v",
		"xread block 1 streams x 0", "multi", "incr k", "ping", "zpopmin z", "exec", "multi", "exec", `set "\xff"`, `incrby k "\xff"`,
		`eval "return {1, 'a', {ok='fine'}, {err='BAD \xff'}, false, {}}" 0`,
		`eval "redis.setresp(3) return {{double=1.5}, {map={a=1}}, {set={a=true}}, true, {big_number='1234'}}" 0`,
		`eval "return {verbatim_string={format='txt', string='hi'}}" 0`,
		"select 3", "set k three", "move k 4", "select 4", "get k", "select 0", "get k",
	}
	for _, hello := range []string{"hello 2", "hello 3"} {
		direct := owner.connect(hello)
		var wants []string
		for _, line := range lines {
			wants = append(wants, direct.do(line))
		}
		for _, n := range []*node{edge, far} {
			c := n.connect(hello)
			c.send(lines...)
			c.expectNext(wants...)
		}
	}
}

func TestWatch(t *testing.T) {
	owner, edge := startPair(t)
	writer, c := owner.connect(), edge.connect()
	transact := func(want string) {
		t.Helper()
		c.send("multi", "incr n", "exec")
		c.expectNext("+OK", "+QUEUED", want)
	}
	c.expect("watch k", "+OK")
	transact("[1]")

	c.expect("watch k", "+OK")
	writer.do("set k changed")
	transact("nil*")
	transact("[2]")

	c.expect("watch k", "+OK")
	writer.do("set k again")
	c.expect("unwatch", "+OK")
	transact("[3]")

	// Another client must not inherit the watch with the lane.
	c.expect("watch k", "+OK")
	edge.connect("set k other", "multi", "incr n").expect("exec", "[4]")
	c.send("multi", "get n", "exec")
	c.expectNext("+OK", "+QUEUED", "nil*")
}

func TestWatchFailsWhenTheOwnerHasForgottenIt(t *testing.T) {
	owner, edge := startPair(t)
	c := edge.connect("watch k")
	edge.link.Retarget(startOwner(t).HTTPAddr())
	owner.Close()
	edge.awaitFigure("upstream_resets", 1)
	c.send("watch other", "multi", "set k v", "exec", "exists k", "multi", "set k v", "exec")
	c.expectNext("+OK", "+OK", "+QUEUED", "nil*", "0", "+OK", "+QUEUED", "[+OK]")
}

func TestBlockingCommands(t *testing.T) {
	owner, edge := startPair(t)
	for _, n := range []*node{edge, edge.startEdge()} {
		c, other := n.connect(), n.connect()
		id := c.do("client id")
		c.send("blpop jobs 0", "llen jobs")
		owner.awaitFigure("blocked_clients", 1)
		other.expect("rpush jobs a b", "2")
		c.expectNext(`["jobs" "a"]`, "1")

		c.send("del jobs", "blpop jobs 0")
		owner.awaitFigure("blocked_clients", 1)
		other.expect("client unblock "+id, "1")
		c.expectNext("1", "nil*")

		// A client that has gone takes nothing.
		c.send("blpop jobs 0")
		owner.awaitFigure("blocked_clients", 1)
		_ = c.conn.Close()
		owner.awaitFigure("blocked_clients", 0)
		other.expect("rpush jobs kept", "1")
		other.expect("lpop jobs", `"kept"`)
	}
}

func TestCutOffEdgeTakesNoElement(t *testing.T) {
	owner, edge := startPair(t)
	c := edge.connect()
	c.send("blpop jobs 0")
	owner.awaitFigure("blocked_clients", 1)
	edge.link.Cut()
	owner.awaitFigure("blocked_clients", 0)
	owner.connect("rpush jobs a").expect("llen jobs", "1")
}

func TestLocalSpace(t *testing.T) {
	owner, edge := startPair(t, "space 1 local", "script-scope node")
	c := edge.connect("select 1")
	const mixed = "-ERR a command or transaction cannot span..."
	c.expect("set k local", "+OK")
	for _, line := range []string{"move k 0", "copy k k db 0", "swapdb 1 0", "flushall"} {
		c.expect(line, mixed)
	}
	c.send("multi", "select 0", "set k v", "exec", "watch k", "select 0", "multi", "set k v", "exec")
	c.expectNext("+OK", "+QUEUED", "+QUEUED", mixed, "+OK", "+OK", "+OK", "+QUEUED", mixed)
	c.send("set k shared", "move k 1", "multi", "select 1", "set k v", "exec", "flushall", "select 1")
	c.expectNext("+OK", mixed, "+OK", "+QUEUED", "+QUEUED", "-EXECABORT...", "+OK", "+OK")
	c.expect(`eval "redis.call('select', 0) return redis.call('set', 'k', 'v')" 0`, "-ERR Script attempted to access a shared space...")

	edge.link.Cut()
	c.expect("get k", `"local"`)
	c.expect(`eval "return redis.call('incr', KEYS[1])" 1 n`, "1")
	c.do("pexpire n 1")
	c.await("dbsize", "1")
	owner.connect("select 1").expect("dbsize", "0")
}

func TestEdgeClientsDoNotCountAtTheOwner(t *testing.T) {
	t.Parallel()
	edge := startOwner(t, "maxclients 1").startEdge()
	for i := range 3 {
		edge.connect("watch k").expect("incr n", strconv.Itoa(i+1))
	}
}

func TestSpaceThatTheOwnerLacks(t *testing.T) {
	_, edge := startPair(t, "databases 20")
	c := edge.connect("select 19")
	c.expect("get k", "-ERR DB index is out of range")
	c.expect("set k v", "-ERR DB index is out of range")
}

func TestTransactionsArePipelined(t *testing.T) {
	owner, edge := startPair(t)
	c := edge.connect()
	edge.link.LoseReplies()
	for range 3 {
		c.send("multi", "incr n", "get n", "exec")
	}
	owner.connect().await("get n", `"3"`)
	edge.link.Mend()
	for _, n := range []string{"1", "2", "3"} {
		c.expectNext("+OK", "+QUEUED", "+QUEUED", "["+n+` "`+n+`"]`)
	}
	c.send("incr n", "multi", "get n", "exec", "multi", "watch n", "exec", "multi", "incr n", "discard", "get n")
	c.expectNext("4", "+OK", "+QUEUED", `["4"]`, "+OK", "-ERR...", "-EXECABORT...", "+OK", "+QUEUED", "+OK", `"4"`)
}

func TestUnreadRepliesAreBounded(t *testing.T) {
	owner, edge := startPair(t)
	const reads = 200
	owner.connect("setrange held 1000000 x", "setrange withheld 2000000 x")

	// Reads that were deferred behind a write wait for the client.
	c := edge.connect()
	c.send(append([]string{"set k v"}, slices.Repeat([]string{"get held"}, reads)...)...)
	eventually(t, "it has started", func() bool { return edge.figure("cmdstat_get") > 0 })
	if ran := edge.figure("cmdstat_get"); ran > reads/2 {
		t.Errorf("%d reads have run", ran)
	}
	c.expectNext("+OK")
	for range reads {
		if got := len(c.value().Text); got != 1000001 {
			t.Fatalf("got %d bytes", got)
		}
	}

	// Forwarded ones cannot, so they end it.
	id := c.do("client id")
	c.send(slices.Repeat([]string{"get withheld"}, reads)...)
	edge.connect().await("client list id "+id, `""`)
}
