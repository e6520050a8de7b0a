package respdoor_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/brinkcache/brink/runtime/internal/nodetest"
)

func TestLongRepliesArriveWholeAndInOrder(t *testing.T) {
	const count = 100_000
	elements := make([]string, count)
	for i := range elements {
		elements[i] = "element-" + strconv.Itoa(i)
	}
	c := nodetest.Dial(t, nodetest.Start(t))
	c.Expect("rpush l "+strings.Join(elements, " "), strconv.Itoa(count))
	c.Send("ping", "lrange l 0 -1", "lrange l 0 -1", "ping")
	c.Receive("+PONG")
	for range 2 {
		if got := c.Next().String(); got != `["`+strings.Join(elements, `" "`)+`"]` {
			t.Fatalf("got %d bytes: %.100s", len(got), got)
		}
	}
	c.Receive("+PONG")
}
