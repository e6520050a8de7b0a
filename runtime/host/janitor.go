package host

import (
	"context"
	"sync"
	"time"
)

const (
	// janitorRest is the time between rounds of background work.
	janitorRest = 100 * time.Millisecond
	// janitorBreath is the sleep between the steps of a round. Unlike a yield,
	// it lets a single core poll the network.
	janitorBreath = 50 * time.Microsecond
)

func (n *Node) startJanitor() error {
	ctx, stop := context.WithCancel(context.Background())
	janitor := n.engine.NewJanitor()
	var running sync.WaitGroup
	running.Go(func() {
		timer := time.NewTimer(janitorRest)
		defer timer.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-timer.C:
			}
			if janitor.Step() {
				timer.Reset(janitorBreath)
			} else {
				timer.Reset(janitorRest)
			}
		}
	})
	n.onClose(func() {
		stop()
		running.Wait()
	})
	return nil
}
