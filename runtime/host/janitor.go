package host

import (
	"context"
	"sync"
	"time"
)

const (
	// janitorRest is the time between rounds of the engine's background work.
	janitorRest = 100 * time.Millisecond
	// janitorBreath is the sleep between the steps of a round. Unlike a yield,
	// it lets a single core poll the network.
	janitorBreath = 50 * time.Microsecond
)

func (n *Node) startJanitor() error {
	janitor := n.engine.NewJanitor()
	n.repeat(janitorRest, func() time.Duration {
		if janitor.Step() {
			return janitorBreath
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

// CollectedMemory returns about how many bytes of the node's data are on Go's heap, for a program that tunes the collector.
func (n *Node) CollectedMemory() int { return n.engine.CollectedMemory() }
