package respdoor_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/brinkcache/brink/runtime/internal/nodetest"
)

func TestManySubscribersEachGetTheirOwnForm(t *testing.T) {
	node := nodetest.Start(t)
	publisher := nodetest.Dial(t, node)
	type listener struct {
		*nodetest.Conn
		form string
	}
	var listeners []listener
	for i := range 24 {
		c, open := nodetest.Dial(t, node), "["
		if i%3 == 0 {
			c.Expect("HELLO 3", "...")
			open = ">["
		}
		if i%2 == 0 {
			c.Expect("PSUBSCRIBE n*", "...")
			listeners = append(listeners, listener{c, open + `"pmessage" "n*" "news" %q]`})
		} else {
			c.Expect("SUBSCRIBE news", "...")
			listeners = append(listeners, listener{c, open + `"message" "news" %q]`})
		}
	}
	for step := 0; len(listeners) > 0; step++ {
		payload := strings.Repeat("m", 1+100*step)
		publisher.Expect("PUBLISH news "+payload, strconv.Itoa(len(listeners)))
		for _, l := range listeners {
			if got, want := l.Next().String(), fmt.Sprintf(l.form, payload); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
		leaving := 7 * step % len(listeners)
		listeners[leaving].Expect("RESET", "+RESET")
		listeners = append(listeners[:leaving], listeners[leaving+1:]...)
	}
}
