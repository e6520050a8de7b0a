package cluster

import (
	"strings"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/engine"
)

// patience is how long commands wait for a slot that is paused, or whose primary this node has yet to become again.
const patience = time.Second

const (
	errNoMap    engine.Error = "CLUSTERDOWN Hash slot not served: this node is in no cluster yet, or cannot reach a majority of it"
	errNoLease  engine.Error = "CLUSTERDOWN The slot's primary can reach neither its replicas nor a majority of the cluster"
	errNoReturn engine.Error = "CLUSTERDOWN The slot's primary has restarted or lost its disk, and its group has no new one yet"
	errNoOwner  engine.Error = "CLUSTERDOWN The slot's primary is down, and no replica has taken over"
	errPaused   engine.Error = "TRYAGAIN The slot is being handed to another node, and that is taking long"
)

// A placement is all that decides the modes of a node's slots.
type placement struct {
	m     *topology.Map
	group string
	fence engine.Fence // nil unless it is a primary
	// mirrors says that it is a replica with a whole copy.
	mirrors bool
	// leased says that a primary may serve, and yielding that it is making way for a replica.
	leased, yielding bool
	// leaving are paused for the end of a move. So are landing, whose last piece has arrived.
	leaving, landing topology.Slots
	refusal          engine.Error
}

func (p *placement) build() *engine.Placement {
	built := &engine.Placement{Cluster: true, Fence: p.fence, Refusal: p.refusal}
	built.Set(0, engine.Slots, engine.Elsewhere)
	own := engine.Served
	switch {
	case p.fence == nil && !p.mirrors:
		built.Refusal = engine.ErrReadOnly
		return built
	case p.fence == nil:
		own, built.Refusal = engine.Mirrored, engine.ErrReadOnly
	case !p.leased || p.yielding:
		own = engine.Paused
	}
	if move := p.m.MoveOf(p.group); move != nil && move.To == p.group {
		built.Set(move.First, move.End, engine.Arriving)
	}
	for _, slots := range p.m.SlotsOf(p.group) {
		built.Set(slots.First, slots.End, own)
	}
	built.Set(p.leaving.First, p.leaving.End, engine.Paused)
	built.Set(p.landing.First, p.landing.End, engine.Paused)
	return built
}

// held returns the slots that the node serves whenever it has its leases.
func (p *placement) held() (held *[engine.Slots]bool) {
	held = new([engine.Slots]bool)
	if p.fence != nil && !p.yielding {
		for _, slots := range p.m.SlotsOf(p.group) {
			for slot := slots.First; slot < slots.End; slot++ {
				held[slot] = !p.leaving.Has(slot)
			}
		}
	}
	return held
}

// runs returns the runs of slots that match.
func runs(match func(engine.Slot) bool) (all []topology.Slots) {
	for slot := range engine.Slot(engine.Slots) {
		if last := len(all) - 1; match(slot) && last >= 0 && all[last].End == slot {
			all[last].End++
		} else if match(slot) {
			all = append(all, topology.Slots{First: slot, End: slot + 1})
		}
	}
	return all
}

// A view is what commands need of the node's state. It is never changed in place.
type view struct {
	m                 *topology.Map
	serving, briefing bool
	// excuse is why commands wait since waitingSince, if they do. Once impatient, they get it as their answer.
	excuse       engine.Error
	waitingSince time.Time
	impatient    bool
}

// place gives the engine, the listeners and waiting commands what has changed.
func (n *Node) place(m *topology.Map, now time.Time) {
	n.placing.Lock()
	defer n.placing.Unlock()
	next := placement{m: m, mirrors: n.standby != nil && n.config.Replicas.Whole()}
	g := m.GroupOf(n.ID())
	if g != nil {
		next.group = g.ID
	}
	if t := n.term; t != nil {
		next.fence, next.leased, next.yielding = t.fence, t.prepared && n.Vouch(), t.heir != ""
		next.leaving, next.landing, next.refusal = t.leaving.Slots, t.landing.Slots, n.config.Refusal(len(g.InSync)-1)
	}
	moved := next != n.placed || n.unplaced
	if n.unplaced = false; moved {
		n.replace(next)
	}

	old, v := n.view.Load(), view{m: m, serving: next.leased, briefing: n.briefing, waitingSince: now}
	switch {
	case next.fence == nil && g != nil && g.Primary().ID == n.ID():
		v.excuse = errNoReturn
	case next.fence != nil && !next.leased:
		v.excuse = errNoLease
	case n.briefing || next.leaving.Len()+next.landing.Len() > 0:
		v.excuse = errPaused
	default:
		v.waitingSince = time.Time{}
	}
	if v.excuse != "" && old.excuse != "" {
		v.waitingSince, v.impatient = old.waitingSince, now.Sub(old.waitingSince) > patience
	}
	if moved || v != *old {
		n.view.Store(&v)
		n.config.Reroute()
	}
	if m != old.m {
		for _, l := range n.listeners {
			l.Mapped(m)
		}
	}
}

func (n *Node) replace(next placement) {
	e, before, after := n.config.Engine, n.placed.held(), next.held()
	for _, slots := range runs(func(slot engine.Slot) bool { return after[slot] && !before[slot] }) {
		for _, l := range n.listeners {
			l.Arriving(slots)
		}
	}
	n.placed = next
	e.Place(next.build())
	for _, slots := range runs(func(slot engine.Slot) bool { return before[slot] && !after[slot] }) {
		e.Settle(slots.First, slots.End)
		for _, l := range n.listeners {
			l.Leaving(slots)
		}
	}
}

// Direct returns the answer to a command whose slot the node does not serve: a
// redirect, or why there is none. With nil, the command should wait for Reroute.
func (n *Node) Direct(slot engine.Slot) error {
	mode, v := n.config.Engine.Mode(slot), n.view.Load()
	if v.m == nil {
		return errNoMap
	}
	waits := mode == engine.Paused || v.briefing && v.m.Owner(slot) == v.m.GroupOf(n.ID())
	switch owner := v.m.Node(v.m.Owner(slot).Primary().ID); {
	case mode == engine.Served:
		return nil
	case !waits && owner.ID != n.ID() && owner.Down:
		return errNoOwner
	case !waits && owner.ID != n.ID():
		return engine.Errorf("MOVED %d %s", slot, RedisAddress(owner.Addr))
	case v.impatient:
		return v.excuse
	}
	return nil
}

// RedisAddress spells a host:port as Redis does, with no brackets around an IPv6 address.
func RedisAddress(addr string) string { return strings.NewReplacer("[", "", "]", "").Replace(addr) }

// Unmirror stops showing a replica's slots, at once. It is for replica.Config.OnClear.
func (n *Node) Unmirror() {
	n.placing.Lock()
	defer n.placing.Unlock()
	n.config.Engine.Place(new(placement).build())
	n.unplaced = true
	n.Wake()
}
