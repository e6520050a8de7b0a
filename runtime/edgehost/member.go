package edgehost

import (
	"slices"

	"github.com/brinkcache/brink/edge"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/session"
)

// Join says that the node is one of a cluster, and at which URL it listens. It must precede Build.
func (h *Host) Join(c edge.Cluster, ownURL string) {
	h.member, h.ownURL, h.hub.Member = c, ownURL, true
}

// Mapped implements cluster.Listener.
func (h *Host) Mapped(m *topology.Map) {
	last := h.layout.Swap(m)
	h.node.Mapped(m)
	if !slices.Equal(h.groupSlots(last), h.groupSlots(m)) {
		h.hub.EndShardChannels(h.inOtherGroup)
	}
}

func (h *Host) groupSlots(m *topology.Map) []topology.Slots {
	if g := m.GroupOf(h.member.ID()); g != nil {
		return m.SlotsOf(g.ID)
	}
	return nil
}

// Leaving implements cluster.Listener.
func (h *Host) Leaving(slots topology.Slots) {
	h.node.Leaving(slots)
	h.claims.Void(slots.Has)
}

// Arriving implements cluster.Listener.
func (h *Host) Arriving(slots topology.Slots) { h.node.Arriving(slots) }

func (h *Host) inOtherGroup(slot engine.Slot) bool {
	m := h.layout.Load()
	return m == nil || m.Owner(slot) != m.GroupOf(h.member.ID())
}

// member is the executor of a client at a node of a cluster. A Routed client's commands go to
// their slots. Any other client is redirected, and needs the links only for what spans the cluster.
type member struct {
	*routed
	one [1]engine.Call
}

func (m *member) Run(call *engine.Call, out engine.Reply) session.Pending {
	calls := append(m.one[:0], *call)
	defer clear(calls)
	switch s, spec := m.here.session, call.Spec; {
	case m.refusesChannels(call, out):
		return nil
	case spec.Flags&engine.Local != 0:
		return &shardSubscription{m.subscribe(call), m}
	case !s.Routed() && spec.Name != waitEdges, m.unmapped() && m.router.Keyless(calls):
		return m.here.Run(call, out)
	case m.refusesUnmapped(out):
		return nil
	case !m.router.RunsHere(calls, false):
	case m.router.Keyless(calls):
		return m.here.Run(call, out)
	default:
		if m.client.Run(call, out); !m.client.Straying() {
			return nil
		}
		m.client.TakeStray()
	}
	return pending(m.router.Run(call, out))
}

func (m *member) RunAll(calls []engine.Call, out engine.Reply) session.Pending {
	switch {
	case !m.here.session.Routed(), m.unmapped() && m.router.Keyless(calls):
		return m.here.RunAll(calls, out)
	case m.refusesUnmapped(out):
		return nil
	case m.router.RunsHere(calls, true):
		if m.client.RunAll(calls, out); !m.client.Straying() {
			return nil
		}
		m.client.TakeStray()
	}
	return pending(m.router.RunAll(calls, out))
}

func (m *member) unmapped() bool { return m.here.host.layout.Load() == nil }

// refusesUnmapped answers a command at a node that has no map. If the signpost has just
// got the first, the router is about to, and the command can wait for that.
func (m *member) refusesUnmapped(out engine.Reply) bool {
	if !m.unmapped() {
		return false
	}
	err := m.here.host.hub.Signpost(0)
	refuses := command.Code(err) == "CLUSTERDOWN"
	if refuses {
		out.Error(engine.Message(err))
	}
	return refuses
}

// Follow sends even a command for the node's own slots over a link, which keeps it in its place.
func (m *member) Follow(call *engine.Call) session.Pending {
	if !m.follows([]engine.Call{*call}) {
		return nil
	}
	return pending(m.router.Follow(call))
}

func (m *member) FollowAll(calls []engine.Call) session.Pending {
	if !m.follows(calls) {
		return nil
	}
	return pending(m.router.FollowAll(calls))
}

func (m *member) follows(calls []engine.Call) bool {
	return m.here.session.Routed() && m.router.Busy() && !m.router.Keyless(calls)
}

// refusesChannels answers, as Redis Cluster does, a command for the shard channels of another group.
func (m *member) refusesChannels(call *engine.Call, out engine.Reply) bool {
	host, channels := m.here.host, call.Args[1:]
	switch {
	case m.here.session.Routed() || call.Spec.ShardChannels.Step == 0:
		return false
	case call.Spec.ShardChannels == engine.OneKey:
		channels = channels[:1]
	}
	var err error
	if slot := engine.SlotOf(channels[0]); slices.ContainsFunc(channels, func(name []byte) bool { return engine.SlotOf(name) != slot }) {
		err = engine.ErrCrossSlot
	} else if host.inOtherGroup(slot) {
		err = host.hub.Signpost(slot)
	}
	if err != nil {
		out.Error(engine.Message(err))
	}
	return err != nil
}

// A shardSubscription is a subscription whose slot, if it has one, may leave before it is confirmed.
type shardSubscription struct {
	*subscription
	member *member
}

func (s *shardSubscription) Answer(out engine.Reply) bool {
	if s.member.refusesChannels(&s.call, out) {
		return !s.Cancel(out)
	}
	return s.subscription.Answer(out)
}
