package host

import (
	"context"
	"sync"
	"time"
)

const (
	// janitorRest is the time between rounds of the engine's background work.
	janitorRest = 100 * time.Millisecond
	// Between these bounds, the janitor works for as long as others had the core
	// when it last stepped aside. So it keeps up with them, and delays them little.
	minStint = 250 * time.Microsecond
	maxStint = 2 * time.Millisecond
)

func (n *Node) startJanitor() error {
	janitor := n.engine.NewJanitor()
	n.repeat(janitorRest, func() time.Duration {
		for until := time.Now().Add(minStint); n.stopping.Err() == nil && janitor.Step(); {
			if left := time.Now(); left.After(until) {
				n.engine.StepAside()
				until = time.Now().Add(min(max(time.Since(left), minStint), maxStint))
			}
		}
		return janitorRest
	})
	n.repeat(janitorRest, func() time.Duration {
		n.hub.ShedBuffers()
		return janitorRest
	})
	n.repeat(time.Second, func() time.Duration {
		n.hub.DropIdle()
		n.admin.Sample()
		n.admin.WarnOfFullSpaces(n.log)
		n.hub.HotKeys().Tick(time.Now())
		return time.Second
	})
	return nil
}

// repeat runs a chore in the background until Close, after a first delay and then after each that it returns.
func (n *Node) repeat(first time.Duration, chore func() time.Duration) {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for timer := time.NewTimer(first); ; timer.Reset(chore()) {
			select {
			case <-ctx.Done():
				return
			case <-timer.C:
			}
		}
	})
	n.onClose(func() {
		stop()
		running.Wait()
	})
}

// ShareHeap is for a program that tunes Go's collector. It takes the bytes of the
// heap's holes, which count against maxmemory once they are many. It returns
// about how much of the heap is the node's data, and whether the node is nearly full.
func (n *Node) ShareHeap(holes int) (data int, nearlyFull bool) {
	return n.engine.CollectedMemory(), n.engine.ChargeWaste(holes)
}
