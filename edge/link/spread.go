package link

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
)

// A spread is a standing request at every node.
type spread struct {
	request Request
	asked   map[*Uplink]*Asked
}

// Everywhere makes a standing request at every other node of the upstream, replicas and later ones too.
func (u *Upstream) Everywhere(r Request) (cancel func()) {
	s := &spread{request: r, asked: map[*Uplink]*Asked{}}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.spreads[s] = struct{}{}
	u.spread(s)
	return func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		delete(u.spreads, s)
		for _, a := range s.asked {
			u.cancel(a)
		}
	}
}

func (u *Upstream) spreadAll() {
	for s := range u.spreads {
		u.spread(s)
	}
}

func (u *Upstream) spread(s *spread) {
	nodes := u.Table().nodes
	maps.DeleteFunc(s.asked, func(l *Uplink, a *Asked) bool {
		gone := !slices.Contains(nodes, l)
		if gone {
			u.cancel(a)
		}
		return gone
	})
	for _, l := range nodes {
		if s.asked[l] == nil {
			s.asked[l] = &Asked{answerer: s.request, request: s.request, kind: Standing, pinned: l}
			u.start(s.asked[l], u.loose)
		}
	}
}

// retryPatience is how long a subscription waits for a node that was down, in case it is back.
const retryPatience = 250 * time.Millisecond

// Confirm is RoundTrip for what has been asked Everywhere. It first tries again to reach the nodes that were down.
func (u *Upstream) Confirm(done func(error)) {
	u.mu.Lock()
	now := u.config.Clock()
	for _, l := range u.Table().nodes {
		if l != u.seed && l.retry(now) {
			l.hopeEnd = now.Add(retryPatience)
		}
	}
	u.mu.Unlock()
	u.RoundTrip(done)
}

// RoundTrip calls done once the owners have all that was asked of them before, and no copy
// is left of a value that they had replaced by then. In a cluster it passes over the
// nodes that are silent, having dropped their copies, and fails only if that is all.
func (u *Upstream) RoundTrip(done func(error)) {
	u.mu.Lock()
	defer u.unlock()
	t := u.Table()
	trip, nodes, kind := &roundTrip{up: u, table: t, done: done}, t.owners, Read
	if t.Cluster() {
		kind = probe
	}
	if len(u.spreads) > 0 {
		nodes = t.nodes
	}
	trip.answered.Store(u.member())
	trip.left.Store(int32(len(nodes)) + 1)
	for _, l := range nodes {
		p := &ping{trip, l}
		u.start(&Asked{answerer: p, request: p, kind: kind, pinned: l}, u.loose)
	}
	u.due = append(u.due, trip.arrive)
}

type roundTrip struct {
	up       *Upstream
	table    *Table
	done     func(error)
	left     atomic.Int32
	answered atomic.Bool
	failure  atomic.Pointer[error]
}

func (t *roundTrip) arrive() {
	switch {
	case t.left.Add(-1) > 0:
	case t.table.Chart != t.up.Table().Chart && (t.table.Chart == nil || !t.answered.Load()):
		t.up.RoundTrip(t.done)
	case t.answered.Load():
		t.done(nil)
	default:
		t.done(*t.failure.Load())
	}
}

type ping struct {
	*roundTrip
	link *Uplink
}

func (p *ping) Ask(out engine.Reply, id int64) { frame.Begin(out, "ping", id, 0) }
func (p *ping) Refuse(err error)               { p.Fail(err) }

func (p *ping) Answer(f *frame.Frame) {
	if vouched := f.Bool(); !vouched { // A successor may have taken writes.
		p.link.dropCopies()
	}
	p.answered.Store(true)
	p.arrive()
}

func (p *ping) Fail(err error) {
	if p.table.Cluster() {
		p.link.dropCopies()
	}
	p.failure.Store(&err)
	p.arrive()
}
