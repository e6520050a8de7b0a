package link

import "time"

// A Holder is one that serves copies under a lease from this node: an edge, or
// a client with a near cache. Its methods are safe for concurrent use.
type Holder struct {
	all *Downlinks
	// askSync has "sync" sent behind the invalidations so far. It runs under the lock of all.
	askSync  func(number int64)
	leaseEnd time.Time // guarded by the lock of all
}

// NewHolder returns a holder with no lease. Leave it when done. askSync must not wait.
func (all *Downlinks) NewHolder(askSync func(number int64)) *Holder {
	h := &Holder{all: all, askSync: askSync}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.holders[h] = struct{}{}
	return h
}

// Extend grants a lease, and returns how long it lasts from the holder's asking.
// Tell the holder behind the invalidations that are queued when Extend returns.
func (h *Holder) Extend(now time.Time) time.Duration {
	v := h.all.view(now)
	h.all.mu.Lock()
	defer h.all.mu.Unlock()
	h.extend(now)
	return max(v.bound-v.age, 0)
}

func (h *Holder) extend(now time.Time) { h.leaseEnd = now.Add(Lengthened(h.all.config.MaxStaleness)) }

// Synced takes the answer to a "sync".
func (h *Holder) Synced(number int64, now time.Time) {
	h.all.mu.Lock()
	for _, s := range h.all.syncs {
		if s.number <= number {
			delete(s.leaseEnds, h)
		}
	}
	h.all.unlockAndFinishSyncs(now)
}

// Leave forgets the holder, which may still serve its copies until its lease runs out.
func (h *Holder) Leave() {
	h.all.mu.Lock()
	defer h.all.mu.Unlock()
	if delete(h.all.holders, h); h.leaseEnd.After(h.all.graceEnd) {
		h.all.graceEnd = h.leaseEnd
	}
}
