package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/edge/replica"
	"github.com/brinkcache/brink/engine"
)

const (
	// proposalLimit is how long a proposal is tried before the node looks whether it still wants it.
	proposalLimit = time.Second
	// catchUpLimit is how long commands are paused for a replica, or a move's target, to take the last writes.
	catchUpLimit = patience / 2
)

// A term is a node's time as its group's primary. It is guarded by the node's lock.
type term struct {
	number   uint64
	fence    engine.Fence
	ctx      context.Context
	end      context.CancelFunc
	prepared bool

	proposing bool
	// joiner is waited for although it may not be in the set yet, until the group has left joinEpoch.
	joiner     topology.Member
	joinEpoch  uint64
	joinOffset uint64 // from which on it has every acknowledged write

	heir string // the ID of the replica that it has paused for

	sending          uint64 // the ID of the last move that it has begun to send
	leaving, landing topology.Move

	// foreign are the slots that were not its own in the last map that it has begun a purge for.
	foreign   []topology.Slots
	purgedFor *topology.Map
}

func (n *Node) takeOver(m *topology.Map, g *topology.Group, now time.Time) {
	t := &term{number: g.Term, fence: n.config.Replicas.Lead(g.ID, g.InSync[1:])}
	t.ctx, t.end = context.WithCancel(n.ctx)
	n.term = t
	if g.Succession != topology.Handed {
		n.place(m, now)
		n.config.OnTakeOver(m.SlotsOf(g.ID), g.Succession == topology.Salvaged || !n.config.Synchronous)
	}
	t.prepared = true
	n.config.Log.Info("became a primary", "term", g.Term, "succession", g.Succession)
}

func (n *Node) standDown(m *topology.Map, now time.Time) {
	t, g := n.term, m.GroupOf(n.ID())
	t.end()
	n.write(n.ctx, func() bool { return false }) // A purge must not go on in a replica's data.
	n.term = nil
	n.place(m, now)
	n.config.Engine.Settle(0, engine.Slots)
	handed := g != nil && g.Primary().ID == t.heir && g.Succession == topology.Handed
	n.config.Replicas.Stop(handed)
	n.config.Log.Info("is no longer a primary", "handed", handed)
}

func (n *Node) tendTerm(m *topology.Map, g *topology.Group) {
	n.tendSet(m, g)
	n.tendMove(m, g)
}

// tendSet keeps the in-sync set to the replicas that keep up. The primary always
// waits for all who may be in it: for one that leaves until Raft has said so, and for a joiner from before Raft is asked.
func (n *Node) tendSet(m *topology.Map, g *topology.Group) {
	t, states := n.term, n.config.Replicas.Replicas()
	state := func(member topology.Member) replica.State {
		if i := slices.IndexFunc(states, func(s replica.State) bool { return s.Member == member }); i >= 0 {
			return states[i]
		}
		return replica.State{Failed: true}
	}
	if t.joinEpoch != g.Epoch {
		t.joiner = topology.Member{}
	}
	candidate := slices.IndexFunc(states, func(s replica.State) bool { return s.Ready && g.Member(s.ID) == nil && m.GroupOf(s.ID) == g })
	// Without a leader, a joiner could be neither added nor given up.
	joins := t.joiner.ID == "" && candidate >= 0 && !t.proposing && t.heir == "" && n.raft.Load().Leader() != ""
	if joins {
		t.joiner, t.joinEpoch = states[candidate].Member, g.Epoch
	}
	required := slices.Clone(g.InSync[1:])
	if t.joiner.ID != "" {
		required = append(required, t.joiner)
	}
	if offset := n.config.Replicas.Require(required); joins {
		t.joinOffset = offset
	}

	pending := t.joiner.ID != "" && state(t.joiner).Offset < t.joinOffset
	failed := slices.ContainsFunc(required, func(member topology.Member) bool { return state(member).Failed })
	if t.proposing || !failed && (t.joiner.ID == "" || pending) {
		return
	}
	if n.config.Fault() != nil && len(g.InSync) > 1 { // It has hung up on its replicas itself, so that one of them takes over.
		return
	}
	kept := slices.DeleteFunc(required, func(member topology.Member) bool { return state(member).Failed || pending && member == t.joiner })
	t.proposing = true
	n.running.Go(func() {
		ctx, cancel := context.WithTimeout(t.ctx, proposalLimit)
		defer cancel()
		if _, err := n.Propose(ctx, g.Succeed(g.Primary(), g.Succession, kept...)); err == nil {
			n.config.Log.Info("changed the in-sync set", "replicas", len(kept))
		}
		n.change(func() { t.proposing = false })
	})
}

// tell hurries a map to a node whose commands wait for it.
func (n *Node) tell(m *topology.Map, id string) {
	ctx, cancel := context.WithTimeout(n.ctx, catchUpLimit)
	defer cancel()
	if node := m.Node(id); node != nil {
		_, _ = adopt.Call(ctx, n.config.Client, peerOf(node), m)
	}
}

const adopt mesh.Method[*topology.Map, struct{}] = "adopt"

func (n *Node) serveAdopt(_ context.Context, m *topology.Map) (struct{}, error) {
	if raft := n.raft.Load(); raft != nil {
		raft.Adopt(m)
		n.step()
	}
	return struct{}{}, nil
}
