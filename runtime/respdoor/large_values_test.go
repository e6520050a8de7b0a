package respdoor_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/internal/nodetest"
)

func TestLargeValuesAreSentAsTheyWereWhenRead(t *testing.T) {
	node := nodetest.Start(t)
	for _, size := range []int{engine.MinLoan - 1, engine.MinLoan, 3 << 20} {
		c, rounds := nodetest.Dial(t, node), 1+(6<<20)/size
		rest := strings.Repeat("x", size-3)
		c.Expect("SET k 000"+rest, "+OK")
		var requests []string
		for i := range rounds {
			requests = append(requests, "MGET k missing k", fmt.Sprintf("SETRANGE k 0 %03d", i+1))
		}
		c.Send(requests...)
		for i := range rounds {
			if got, want := c.Next().String(), fmt.Sprintf(`["%03d%s" nil$ "%03[1]d%s"]`, i, rest); got != want {
				t.Fatalf("reply %d of size %d has %d bytes: %.20s", i, size, len(got), got)
			}
			c.Receive(strconv.Itoa(size))
		}
	}
}

func TestLargeRequestsMayArriveInParts(t *testing.T) {
	const size = 3 << 20
	node := nodetest.Start(t)
	c, observer := nodetest.Dial(t, node), nodetest.Dial(t, node)
	request := nodetest.Encode(t, "SET k "+strings.Repeat("x", size))
	for _, cut := range []int{100, 70 << 10, size - 70<<10, len(request) - 1} {
		c.Raw(request[:cut])
		observer.Expect("PING", "+PONG") // The node has then most likely read the first part.
		c.Raw(request[cut:])
		c.Receive("+OK")
		c.Expect("STRLEN k", strconv.Itoa(size))
	}
	c.Raw(request[:100<<10])
	_ = c.CloseWrite()
	c.ExpectClosed()
}

func TestEachKindOfBufferCountsTowardsTheLimitOfAll(t *testing.T) {
	megabytes := strings.Repeat("x", 2<<20)
	for name, fill := range map[string]func(c *nodetest.Conn){
		"a request": func(c *nodetest.Conn) { c.Raw("*1\r\n$100000000\r\n" + megabytes) },
		"a MULTI":   func(c *nodetest.Conn) { c.Send("MULTI", "SET k "+megabytes) },
		"a value":   func(c *nodetest.Conn) { c.Send("SETRANGE k 30000000 x", "GET k") },
	} {
		t.Run(name, func(t *testing.T) {
			node := nodetest.Start(t)
			c, other := nodetest.Dial(t, node), nodetest.Dial(t, node)
			fill(c)
			other.Expect("CONFIG SET maxmemory-clients 512kb", "+OK")
			other.Await("INFO stats", "...evicted_clients:1\\r...")
		})
	}
}
