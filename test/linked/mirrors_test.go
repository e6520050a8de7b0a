package linked

import (
	"fmt"
	"strings"
	"testing"
)

func TestBlockedReadersShareOneMirror(t *testing.T) {
	owner, edge := startPair(t)
	writer := owner.connect("xadd s 1-0 f v")
	var readers []*client
	for range 10 {
		readers = append(readers, edge.connect())
	}
	var requests int
	for i := range 20 {
		for _, c := range readers {
			c.send(fmt.Sprint("xread block 0 streams s 1-", i))
		}
		edge.awaitFigure("blocked_clients", len(readers))
		writer.do(fmt.Sprint("xadd s 1-", i+1, " f v"))
		for _, c := range readers {
			c.expectNext(fmt.Sprint(`[["s" [["1-`, i+1, `" ["f" "v"]]]]]`))
		}
		if i == 0 {
			requests = edge.figure("upstream_requests")
		}
	}
	edge.expectFigure("upstream_requests", requests)
	owner.expectFigure("cmdstat_xread", 0)
	owner.expectFigure("followed_streams", 1)
}

func TestBlockedReadAgreesWithTheOwner(t *testing.T) {
	owner, edge := startPair(t)
	direct := owner.connect("xadd a 1-1 f v", "xadd a 1-2 g w", "xadd a 1-3 h x", "xdel a 1-2", "xadd b 5-1 f v", "set text v")
	direct.expectEach(1, 100, "xadd long 1-%d f "+strings.Repeat("v", 2000), `"1-...`)
	for _, n := range []*node{edge, edge.startEdge()} {
		for _, hello := range []string{"hello 2", "hello 3"} {
			c := n.connect(hello)
			direct.do(hello)
			for _, streams := range []string{
				"streams a 0", "count 1 streams a 0", "count 0 streams a 1-1", "streams a b 1-3 0", "streams b a a 0 0 1-1", "streams a $", "streams a +",
				"streams a 9-9", "streams missing $", "streams missing a 0 0", "streams long 0", "count 2 streams long 1-50", "streams a text $ 0",
				"streams a bad", "streams a >", "streams a b 0", "count x streams a 0", "noack streams a 0",
			} {
				c.expect("xread block 1 "+streams, direct.do("xread block 1 "+streams))
			}
		}
	}
}

func TestBlockedReadAtAnEdgeFollowsItsClientsWrites(t *testing.T) {
	_, edge := startPair(t)
	c := edge.connect("xread block 1 streams s $")
	for i := range 50 {
		c.send(fmt.Sprint("xadd s 1-", i+1, " f v"), "xread block 1 streams s $")
		c.expectNext(`"1-...`, "nil*")
	}
	c.send("xdel s 1-50", "xread block 1 streams s 1-49")
	c.expectNext("1", "nil*")
}

func TestBlockedReadEndsWithTheLease(t *testing.T) {
	_, edge := startPair(t, "max-staleness 3s")
	c := edge.connect()
	c.send("xread block 0 streams s $")
	edge.awaitFigure("blocked_clients", 1)
	edge.link.Cut()
	c.expectNext("-STALE...")
}

func TestScansAndSortsRunOnCopies(t *testing.T) {
	owner, edge := startPair(t)
	direct, c := owner.connect(), edge.connect()
	const members = 600 // More than are kept packed.
	for add, scan := range map[string]string{"hset h %d v": "hscan h 0 novalues", "sadd s %d": "sscan s 0", "zadd z 1 %d": "zscan z 0 noscores"} {
		direct.expectEach(0, members, add, "1")
		c.send(scan)
		if reply := c.value(); reply.Items[0].Text != "0" || len(reply.Items[1].Items) != members {
			t.Errorf("%s: %.80s", scan, reply)
		}
		owner.expectFigure("cmdstat_"+scan[:5], 0)
	}
	c.expect("sort_ro s desc limit 0 2", `["599" "598"]`)
	owner.expectFigure("cmdstat_sort_ro", 0)
	direct.do("set weight_7 seven")
	c.expect("sort_ro s limit 7 1 get weight_*", `["seven"]`)
	c.expect("sscan s 4294967295 match none", direct.do("sscan s 4294967295 match none"))
}

func TestReadOnlyFunctionsRunAtTheEdge(t *testing.T) {
	owner, middle := startPair(t)
	direct := owner.connect("set k v")
	load := func(c *client, version int) {
		c.expect(fmt.Sprintf(`function load replace "#!lua name=lib\nredis.register_function{function_name='f', flags={'no-writes'}, `+
			`callback=function(keys) return redis.call('get', keys[1]) .. %d end}"`, version), `"lib"`)
	}
	for _, edge := range []*node{middle, middle.startEdge()} {
		c := edge.connect()
		for version := range 3 {
			load(c, version)
			eventually(t, "the edge runs the function", func() bool {
				requests := edge.figure("upstream_requests")
				c.expect("fcall_ro f 1 k", fmt.Sprintf(`"v%d"`, version))
				return edge.figure("upstream_requests") == requests
			})
		}
		direct.expect("function delete lib", "+OK")
		c.await("fcall_ro f 1 k", "-ERR Function not found")
	}
}
