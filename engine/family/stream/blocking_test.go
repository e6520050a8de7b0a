package stream_test

import (
	"testing"
	"time"

	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
)

const stillWaiting = "still waiting"

// block runs a command that must wait. The function that it returns checks
// the reply, or that there is none yet.
func block(t *testing.T, h *enginetest.Harness, line string) (expect func(want string)) {
	t.Helper()
	out := &resp.Writer{RESP3: true}
	waiter := h.Engine.NewClient(nil).Run(h.Call(line), out)
	if waiter == nil {
		t.Fatalf("%s did not wait: %q", line, out.Buffer)
	}
	return func(want string) {
		t.Helper()
		got := stillWaiting
		if waiter.Served() {
			waiter.Finish(out)
			got = enginetest.Decode(t, out.Buffer).String()
		}
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestReadersWaitForTheirIDs(t *testing.T) {
	h := enginetest.New(t)
	h.Do("xadd s 1 f a")
	newest := block(t, h, "xread block 0 streams other s $ $")
	later := block(t, h, "xread block 0 streams s 5")
	last := block(t, h, "xread block 0 streams other +")
	h.Do("del s")
	h.Do("set s text")
	h.Do("del s")
	newest(stillWaiting)
	h.Do("xadd s 2 f b")
	newest(`%["s" [["2-0" ["f" "b"]]]]`)
	later(stillWaiting)
	h.Do("xadd s 6 f c")
	later(`%["s" [["6-0" ["f" "c"]]]]`)
	h.Do("xadd other 1 f d")
	last(`%["other" [["1-0" ["f" "d"]]]]`)
}

func TestConsumersAreServedInTurn(t *testing.T) {
	h := enginetest.New(t)
	h.Do("xgroup create s g $ mkstream")
	first := block(t, h, "xreadgroup group g ann block 0 streams s >")
	second := block(t, h, "xreadgroup group g bob block 0 streams s >")
	h.Advance(time.Second)
	h.Do("xadd s 1 f a")
	first(`%["s" [["1-0" ["f" "a"]]]]`)
	second(stillWaiting)
	h.Expect("xinfo consumers s g", `[%["name" "ann" "pending" 1 "idle" 0 "inactive" 0] %["name" "bob" "pending" 0 "idle" 1000 "inactive" -1]]`)
	h.Do("xgroup setid s g 0")
	second(`%["s" [["1-0" ["f" "a"]]]]`)
}

func TestConsumersHearThatTheirGroupIsGone(t *testing.T) {
	const gone = "-NOGROUP No such key 's' or consumer group 'g' in XREADGROUP with GROUP option"
	for line, want := range map[string]string{
		"xgroup destroy s g": gone,
		"del s":              gone,
		"set s text":         "-WRONGTYPE Operation against a key holding the wrong kind of value",
	} {
		h := enginetest.New(t)
		h.Do("xgroup create s g $ mkstream")
		expect := block(t, h, "xreadgroup group g ann block 0 streams s >")
		h.Do(line)
		expect(want)
		if failed := h.Engine.Commands().Lookup([]byte("xreadgroup")).Figures().Failed; failed != 1 {
			t.Errorf("after %s, %d calls count as failed", line, failed)
		}
	}
}

func TestClaimersWakeWhenAnEntryTurnsIdle(t *testing.T) {
	h := enginetest.New(t)
	runAll(h, "xadd s 1 f a", "xgroup create s g 0", "xreadgroup group g ann streams s >")
	patient := block(t, h, "xreadgroup group g bob block 0 claim 5000 streams s >")
	eager := block(t, h, "xreadgroup group g cy block 0 claim 1000 streams s >")
	pass := func(d time.Duration) {
		h.Advance(d)
		h.Sweep()
	}
	pass(999 * time.Millisecond)
	eager(stillWaiting)
	pass(time.Millisecond)
	eager(`%["s" [["1-0" ["f" "a"] 1000 1]]]`)
	pass(4 * time.Second)
	patient(stillWaiting)
	pass(time.Second)
	patient(`%["s" [["1-0" ["f" "a"] 5000 2]]]`)
}
