package replica

import (
	"context"
	"sync/atomic"
	"time"

	edgelink "github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
)

// A fence is the lease that a primary holds from all the replicas that it requires. It implements engine.Fence.
type fence struct {
	began time.Time
	lease atomic.Pointer[lease]
}

type lease struct {
	needless bool      // no replica could take over
	void     bool      // one may have
	asked    time.Time // of the oldest of the replicas' leases; zero if one has granted none
	replaced chan struct{}
}

func (l *lease) valid(now time.Time) bool {
	return l.needless || !fenced || !l.void && !l.asked.IsZero() && edgelink.Since(l.asked, now) < Lease
}

// set has one caller at a time.
func (f *fence) set(next lease) {
	next.replaced = make(chan struct{})
	if old := f.lease.Swap(&next); old != nil {
		close(old.replaced)
	}
}

// hopelessAt returns when replies stop waiting for a lease that has lapsed.
func (f *fence) hopelessAt(l *lease) time.Time {
	if l.asked.IsZero() {
		return f.began.Add(stallLimit)
	}
	return l.asked.Add(Lease + stallLimit)
}

// Pass implements engine.Fence. A lease that is valid now shows that no successor has served, even if it had lapsed.
func (f *fence) Pass(ctx context.Context) error {
	for {
		l := f.lease.Load()
		if l.needless || l.valid(time.Now()) {
			return nil
		} else if l.void {
			return engine.ErrUnknown
		}
		select {
		case <-l.replaced:
		case <-time.After(time.Until(f.hopelessAt(l))):
			return engine.ErrUnknown
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// GrantsEnd returns a time by which every lease that the node has granted is over, by any clock.
func (n *Node) GrantsEnd() time.Time {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.grantedAt.Add(edgelink.Since(n.grantedAt, n.grantedAt.Add(Lease)))
}
