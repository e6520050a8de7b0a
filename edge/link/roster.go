package link

import "time"

// An EdgeState describes one edge, as its upstream sees it.
type EdgeState struct {
	Address string
	// Leased says that it may still serve its copies.
	Leased bool
	// Idle is the time since it last asked for a lease, or zero if it has yet to.
	Idle time.Duration
	// Keys that it holds, and bytes that wait to be sent to it.
	Keys, BacklogBytes int
}

// SetAddress says where the edge is, for Roster.
func (d *Downlink) SetAddress(address string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.address = address
}

// Roster describes the edges, the oldest link first. A broken link stays in it while it can resume.
func (all *Downlinks) Roster(now time.Time) (edges []EdgeState) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, d := range all.links {
		if d.Member() {
			continue
		}
		state := EdgeState{Leased: d.leaseEnd.After(now), BacklogBytes: d.box.Backlog()}
		if !d.leaseEnd.IsZero() {
			state.Idle = now.Sub(d.leaseEnd) + Lengthened(all.config.MaxStaleness)
		}
		d.mu.Lock()
		state.Address, state.Keys = d.address, len(d.held)
		d.mu.Unlock()
		edges = append(edges, state)
	}
	return edges
}
