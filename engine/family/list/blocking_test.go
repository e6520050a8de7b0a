package list_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
)

const timedOut = "timed out"

// block starts a command that must wait, on a client of its own.
func block(t *testing.T, h *enginetest.Harness, line string) *engine.Waiter {
	t.Helper()
	waiter := h.Engine.NewClient(nil).Run(h.Call(line), engine.Discard)
	if waiter == nil {
		t.Fatalf("%s did not wait", line)
	}
	return waiter
}

func expect(t *testing.T, waiter *engine.Waiter, want string) {
	t.Helper()
	got, out := timedOut, resp.Writer{}
	if waiter.Finish(&out) {
		got = enginetest.Decode(t, out.Buffer).String()
	}
	if got != want {
		t.Errorf("the waiter got %s, want %s", got, want)
	}
}

func multi(h *enginetest.Harness, lines ...string) []byte {
	var calls []engine.Call
	for _, line := range lines {
		calls = append(calls, *h.Call(line))
	}
	var out resp.Writer
	h.Client.RunAll(calls, &out)
	return out.Buffer
}

func TestFirstComeFirstServed(t *testing.T) {
	h := enginetest.New(t)
	first, gone, second := block(t, h, "blpop other l l 0"), block(t, h, "blpop l 0"), block(t, h, "brpop l 0")
	third, last := block(t, h, "blmpop 0 2 other l left count 5"), block(t, h, "blpop l 0.25")
	expect(t, gone, timedOut)
	h.Expect("rpush l a b c d", "4")
	expect(t, first, `["l" "a"]`)
	expect(t, second, `["l" "d"]`)
	expect(t, third, `["l" ["b" "c"]]`)
	if expect(t, last, timedOut); last.Timeout() != 250*time.Millisecond {
		t.Errorf("the timeout is %v", last.Timeout())
	}
	h.Expect("rpush other x", "1")
	h.Expect("llen other", "1")
}

func TestWaitersSeeOnlyTheEndOfMulti(t *testing.T) {
	h := enginetest.New(t)
	waiter := block(t, h, "blpop l 0")
	multi(h, "rpush l deleted", "del l")
	multi(h, "rpush l replaced", "set l text")
	multi(h, "del l", "lpush l early", "lpush l late")
	expect(t, waiter, `["l" "late"]`)
}

func TestNothingWaitsInsideMulti(t *testing.T) {
	replies := multi(enginetest.New(t), "blpop l 0", "blmpop 0 1 l left", "blmove l m left left 0", "brpoplpush l m 0")
	if got := enginetest.Decode(t, replies).String(); got != "[nil* nil* nil$ nil$]" {
		t.Errorf("got %s", got)
	}
}

func TestRenameWakes(t *testing.T) {
	h := enginetest.New(t)
	waiter := block(t, h, "blpop l 0")
	h.Load("rpush other a", "rename other l")
	expect(t, waiter, `["l" "a"]`)
}

func TestMovesChain(t *testing.T) {
	h := enginetest.New(t)
	third, second, first := block(t, h, "brpoplpush c a 0"), block(t, h, "blmove b c left right 0"), block(t, h, "brpoplpush a b 0")
	rotating := block(t, h, "brpoplpush a a 0")
	h.Load("rpush a x")
	for _, waiter := range []*engine.Waiter{first, second, third, rotating} {
		expect(t, waiter, `"x"`)
	}
	h.Expect("lrange a 0 -1", `["x"]`)
	h.Expect("exists b c", "0")
}

func TestMoveToWrongTypeLeavesElementToNext(t *testing.T) {
	h := enginetest.New(t)
	h.Load("set text v")
	mover, next := block(t, h, "brpoplpush l text 0"), block(t, h, "blpop l 0")
	h.Load("rpush l x")
	expect(t, mover, "-"+string(engine.ErrWrongType))
	expect(t, next, `["l" "x"]`)
}

// Consumers that give up at once race the producers that would serve them.
func TestEveryElementIsDeliveredOnce(t *testing.T) {
	const workers, each = 4, 2000
	h := enginetest.New(t)
	var (
		group    sync.WaitGroup
		received [workers]resp.Writer
	)
	for worker := range workers {
		group.Go(func() {
			client := h.Engine.NewClient(nil)
			for i := range each {
				client.Run(h.Call(fmt.Sprint("rpush l", i%2, " ", worker*each+i)), engine.Discard)
			}
		})
		group.Go(func() {
			client, out := h.Engine.NewClient(nil), &received[worker]
			out.Array(each)
			for served := 0; served < each; {
				if waiter := client.Run(h.Call("blpop l0 l1 0"), out); waiter == nil || waiter.Finish(out) {
					served++
				}
			}
		})
	}
	group.Wait()
	distinct := map[string]bool{}
	for _, out := range received {
		for _, reply := range enginetest.Decode(t, out.Buffer).Items {
			distinct[reply.Items[1].Text] = true
		}
	}
	if len(distinct) != workers*each {
		t.Errorf("%d of %d elements arrived", len(distinct), workers*each)
	}
}
