package session_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/brinkcache/brink/runtime/internal/nodetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestDialogues(t *testing.T) { nodetest.Dialogues(t) }

func TestTransactionPastTheLimitRunsNothing(t *testing.T) {
	c := nodetest.Dial(t, nodetest.Start(t, "client-query-buffer-limit 1mb"))
	set := "SET k " + strings.Repeat("x", 600<<10)
	c.Expect("MULTI", "+OK")
	c.Expect(set, "+QUEUED")
	c.Expect(set, "-ERR the transaction is larger than client-query-buffer-limit")
	c.Expect("EXEC", "-EXECABORT ...")
	c.Expect("EXISTS k", "0")
}

func TestNoTouchLeavesAKeyIdle(t *testing.T) {
	c := nodetest.Dial(t, nodetest.Start(t))
	c.Send("SET k v", "DUMP k")
	c.Receive("+OK")
	c.Expect(fmt.Sprintf(`RESTORE k 0 "%s" REPLACE IDLETIME 5000`, escaped(c.Next().Text)), "+OK")
	c.Send("CLIENT NO-TOUCH ON", "GET k", "OBJECT IDLETIME k", "TOUCH k", "OBJECT IDLETIME k")
	c.Receive("+OK", `"v"`, "50...", "1")
	if idle := c.Next().Text; len(idle) > 2 {
		t.Errorf("idle for %s s after TOUCH", idle)
	}
}

func escaped(text string) (out string) {
	for _, c := range []byte(text) {
		out += fmt.Sprintf(`\x%02x`, c)
	}
	return out
}

func TestSubscriberThatStopsReadingIsDroppedAlone(t *testing.T) {
	node := nodetest.Start(t, "client-output-buffer-limit pubsub 1mb 0 0")
	stalled, reading, publisher := nodetest.Dial(t, node), nodetest.Dial(t, node), nodetest.Dial(t, node)
	stalled.Expect("SUBSCRIBE news", "[...]")
	reading.Expect("SUBSCRIBE news", "[...]")
	publish := nodetest.Encode(t, "PUBLISH news "+strings.Repeat("x", 100<<10))
	for sent, receivers := 0, "2"; receivers == "2"; sent++ {
		if sent == 1000 {
			t.Fatal("still subscribed after 100 MB")
		}
		publisher.Raw(publish)
		receivers = publisher.Next().Text
		if size := len(reading.Next().Items[2].Text); size != 100<<10 {
			t.Fatalf("a message of %d bytes", size)
		}
	}
	stalled.Rest()
	publisher.Await("INFO stats", "...client_output_buffer_limit_disconnections:1...")
}

func TestSubscribersAgreeOnTheOrder(t *testing.T) {
	const publishers, each = 4, 200
	node := nodetest.Start(t)
	first, second := nodetest.Dial(t, node), nodetest.Dial(t, node)
	first.Expect("SUBSCRIBE news", "[...]")
	second.Expect("SUBSCRIBE news", "[...]")
	for p := range publishers {
		c := nodetest.Dial(t, node)
		for i := range each {
			c.Send(fmt.Sprintf("PUBLISH news %d-%d", p, i))
		}
	}
	for range publishers * each {
		second.Receive(first.Next().String())
	}
}

func TestEveryElementReachesOneOfTheClientsThatTimeOut(t *testing.T) {
	const consumers, elements = 4, 1000
	node := nodetest.Start(t)
	var (
		running sync.WaitGroup
		taken   sync.Map
	)
	for range consumers {
		c := nodetest.Dial(t, node)
		running.Go(func() {
			for {
				c.Send("BLPOP q done 0.001")
				switch reply := c.Next(); {
				case reply.Items == nil:
				case reply.Items[0].Text == "done":
					return
				default:
					if _, twice := taken.LoadOrStore(reply.Items[1].Text, true); twice {
						t.Errorf("%v was taken twice", reply)
					}
				}
			}
		})
	}
	producer := nodetest.Dial(t, node)
	for i := range elements {
		producer.Expect(fmt.Sprint("RPUSH q ", i), "...")
	}
	producer.Expect("RPUSH done"+strings.Repeat(" x", consumers), "...")
	running.Wait()
	for i := range elements {
		if _, found := taken.Load(fmt.Sprint(i)); !found {
			t.Errorf("element %d was lost", i)
		}
	}
}
