package linked

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/brinkcache/brink/edge/link"
)

func TestEveryTypeIsReadAtTheEdge(t *testing.T) {
	owner, edge := startPair(t)
	owner.connect("set string v", "hset hash f 1 g 2", "rpush list a b", "sadd set m", "zadd zset 1.5 m", "xadd stream 1-1 f v",
		"set volatile v exat 9999999999", "hset fields f v", "hexpireat fields 9999999999 fields 1 f")
	reads := []string{"get string", "hgetall hash", "lrange list 0 -1", "smembers set", "zrange zset 0 -1 withscores",
		"xrange stream - +", "xread streams stream 0", "expiretime volatile", "hexpiretime fields fields 1 f",
		"get missing", "type missing", "exists missing string", "mget string missing hash", "get hash", "sunion set missing"}
	for _, hello := range []string{"hello 2", "hello 3"} {
		direct, c := owner.connect(hello), edge.connect(hello)
		requests := edge.figure("upstream_requests")
		for _, read := range reads {
			c.expect(read, direct.do(read))
		}
		edge.expectFigure("upstream_requests", requests)
	}
	edge.expectFigure("copies_fetched", 9)
}

func TestChangesInvalidate(t *testing.T) {
	owner, edge := startPair(t)
	writer, c := owner.connect(), edge.connect()
	for _, step := range [][2]string{
		{"ping", "nil$"}, {"set k 1", `"1"`}, {"incr k", `"2"`}, {"del k", "nil$"}, {"set k 3", `"3"`}, {"swapdb 0 1", "nil$"},
		{"swapdb 0 1", `"3"`}, {"flushall", "nil$"}, {"set k 4", `"4"`}, {"pexpire k 1", "nil$"},
	} {
		writer.do(step[0])
		c.await("get k", step[1])
	}
}

func TestConcurrentMissesMakeOneFetch(t *testing.T) {
	owner, edge := startPair(t)
	owner.connect("set hot v")
	var clients []*client
	for range 20 {
		clients = append(clients, edge.connect())
	}
	requests := edge.figure("upstream_requests")
	for _, c := range clients {
		c.send("get hot", "get hot", "strlen hot")
	}
	for _, c := range clients {
		c.expectNext(`"v"`, `"v"`, "1")
	}
	edge.expectFigure("copies_fetched", 1)
	edge.expectFigure("upstream_requests", requests)
}

func TestLargeKeysAreForwarded(t *testing.T) {
	owner, edge := startPair(t)
	writer, c := owner.connect("setrange big "+strconv.Itoa(link.MaxStringBytes)+" x"), edge.connect()
	for i := range 3 {
		writer.do("append big x")
		c.expect("strlen big", strconv.Itoa(link.MaxStringBytes+2+i))
	}
	owner.expectFigure("cmdstat_strlen", 3)
	owner.expectFigure("edge_record_bytes", 0)
	edge.expectFigure("copies_fetched", 1)
}

func TestWholeKeyspaceCommandsAreForwarded(t *testing.T) {
	owner, edge := startPair(t)
	owner.connect("set a 1")
	c := edge.connect("get missing")
	c.expect("dbsize", "1")
	c.expect("keys *", `["a"]`)
	c.expect("scan 0", `["0" ["a"]]`)
	c.expect("randomkey", `"a"`)
}

func TestEdgeObeysMaxMemory(t *testing.T) {
	const limit, keys, batch = 1 << 20, 4000, 100
	owner, edge := startPair(t, "maxmemory 1mb")
	value := strings.Repeat("v", 1000)
	writer, c := owner.connect(), edge.connect()
	for i := 0; i < keys; i += batch {
		writer.expectEach(i, batch, "set k%d "+value, "+OK")
		c.expectEach(i, batch, "get k%d", strconv.Quote(value))
	}
	if used := edge.figure("used_memory"); used > limit+limit/8 {
		t.Errorf("the edge uses %d bytes", used)
	}
	// The owner forgets what the edge evicts, and still invalidates the rest.
	eventually(t, "the record shrinks", func() bool { return owner.figure("edge_record_bytes") < keys*320/2 })
	writer.do("flushall")
	c.do("dbsize")
	c.expectEach(0, keys, "exists k%d", "0")
}

func TestClientSeesItsOwnWritesInAPipeline(t *testing.T) {
	owner, edge := startPair(t)
	for _, n := range []*node{edge, edge.startEdge()} {
		c := n.connect("set n 0", "get n")
		var lines, wants []string
		for i := range 500 {
			lines = append(lines, "get n", fmt.Sprint("get other", i), "incr n", "get n")
			wants = append(wants, fmt.Sprintf(`"%d"`, i), "nil$", strconv.Itoa(i+1), fmt.Sprintf(`"%d"`, i+1))
			if i%50 == 0 {
				lines, wants = append(lines, "ping", "nosuch"), append(wants, "+PONG", "-ERR unknown command...")
			}
		}
		c.send(lines...)
		c.expectNext(wants...)
	}
	owner.connect().expect("get n", `"500"`)
}

func TestReadsAreNeverTornAndNeverGoBack(t *testing.T) {
	owner, edge := startPair(t)
	const rounds = 300
	writer := owner.connect("mset a 0 b 0")
	var readers sync.WaitGroup
	for _, c := range []*client{edge.connect(), edge.connect(), edge.startEdge().connect()} {
		readers.Go(func() {
			for seen := 0; seen < rounds; {
				c.send("mget a b", "get b")
				reply, b := c.value(), c.value().Text
				pair := reply.Items
				if len(pair) != 2 {
					t.Errorf("after %d: %v", seen, reply)
					return
				}
				first, _ := strconv.Atoi(pair[0].Text)
				second, _ := strconv.Atoi(b)
				if pair[0].Text != pair[1].Text || first < seen || second < first {
					t.Errorf("after %d: %v, then %s", seen, pair, b)
					return
				}
				seen = second
			}
		})
	}
	for i := 1; i <= rounds; i++ {
		writer.do(fmt.Sprint("mset a ", i, " b ", i))
	}
	readers.Wait()
}

func TestReadOnlyMultiRunsAtTheEdge(t *testing.T) {
	owner, edge := startPair(t)
	owner.connect("set k v")
	c := edge.connect()
	c.send("multi", "pttl k", "get k", "hget k f", "exec")
	c.expectNext("+OK", "+QUEUED", "+QUEUED", "+QUEUED", `[-1 "v" -WRONGTYPE...`)
	owner.expectFigure("cmdstat_exec", 0)
}

func TestEdgeShowsThatAConsumerHasPolled(t *testing.T) {
	owner, edge := startPair(t)
	const full = "xinfo stream s full"
	worker, c := owner.connect("xgroup create s g $ mkstream", "xgroup createconsumer s g worker"), edge.connect("xlen s")
	before := c.do(full)
	eventually(t, "the consumer is seen again", func() bool {
		worker.do("xreadgroup group g worker streams s >")
		return worker.do(full) != before
	})
	c.expect(full, worker.do(full))
	c.do("xinfo consumers s g")
	owner.expectFigure(`cmdstat_xinfo\|consumers`, 1)
}

func TestOwnerKeepsAKeyThatIsHotOnlyAtAnEdge(t *testing.T) {
	t.Parallel()
	owner := startOwner(t, "maxmemory 2mb", "maxmemory-policy allkeys-lru")
	direct, c := owner.connect("set hot v"), owner.startEdge().connect("get hot")
	for round := range 4 {
		direct.expectEach(0, 700, "set filler"+strconv.Itoa(round)+":%d "+strings.Repeat("v", 1000), "+OK")
		touches := owner.figure("cmdstat_touch")
		c.expectEach(0, 300, "getrange hot 0 %d", `"v"`)
		eventually(t, "the edge touches the key", func() bool { return owner.figure("cmdstat_touch") > touches })
	}
	direct.expect("exists hot", "1")
	if owner.figure("evicted_keys") == 0 {
		t.Error("the owner never filled up")
	}
}

func TestLongScriptIsLeftToTheOwner(t *testing.T) {
	t.Parallel()
	c := startOwner(t, "script-timeout 10ms").startEdge("script-timeout 1m").connect()
	c.expect(`eval_ro "redis.call('get', KEYS[1]) while true do end" 1 k`, "-ERR Script ran past script-timeout (10ms)...")
}
