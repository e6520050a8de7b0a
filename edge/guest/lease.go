package guest

import (
	"sync/atomic"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
)

// leasing is the lease of a client's near cache. Its frames do not take their
// turn among the requests, so that no waiting command costs the client its lease.
type leasing struct {
	holder   *link.Holder // nil until the first renewal
	renewals []int64      // the IDs of those not yet answered
	sync     atomic.Int64 // the number of a "sync" to send, or zero
}

func (c *client) renew(id int64) {
	if c.leasing.holder == nil {
		c.leasing.holder = c.node.Downlinks.NewHolder(func(number int64) {
			c.leasing.sync.Store(number)
			c.Wake()
		})
	}
	c.leasing.renewals = append(c.leasing.renewals, id)
}

func (c *client) synced(number int64) {
	if c.leasing.holder != nil {
		c.leasing.holder.Synced(number, c.node.Clock())
	}
}

// vouch sends the leases and the "sync" that are due, behind the invalidations that they vouch for.
func (c *client) vouch() error {
	l := &c.leasing
	if len(l.renewals) == 0 && l.sync.Load() == 0 || c.crowded() {
		return nil
	}
	var millis int64
	if len(l.renewals) > 0 {
		millis = l.holder.Extend(c.node.Clock()).Milliseconds()
	}
	sync := l.sync.Swap(0)
	if err := c.flush(); err != nil {
		return err
	}
	c.box.Write(0, func(out engine.Reply) {
		for _, id := range l.renewals {
			frame.Begin(out, "ok", id, 1)
			out.Int(millis)
		}
		if sync != 0 {
			frame.Begin(out, "sync", sync, 0)
		}
	})
	l.renewals = l.renewals[:0]
	return nil
}
