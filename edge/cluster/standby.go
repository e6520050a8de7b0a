package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/edge/replica"
)

const (
	// askLimit is how long a replica waits to hear how far the others have got.
	askLimit = 100 * time.Millisecond
	// headStart is what it gives one that has got further, which loses less and spares it a new copy.
	headStart = 400 * time.Millisecond
)

// A standby is a node's time as the replica of one primary. It is guarded by the node's lock.
type standby struct {
	term uint64
	ctx  context.Context
	end  context.CancelFunc

	steppedAt   time.Time
	alertSince  time.Time // it has taken its steps on time since
	campaigning bool
}

func (n *Node) follow(g *topology.Group, now time.Time) {
	s, primary := &standby{term: g.Term, steppedAt: now}, g.Primary()
	s.ctx, s.end = context.WithCancel(n.ctx)
	n.standby = s
	n.config.Replicas.Follow(replica.Source{
		Group: g.ID,
		Locate: func(context.Context) (mesh.Peer, *mesh.Client, error) {
			if node := n.raft.Load().Map().Node(primary.ID); node != nil {
				return peerOf(node), n.config.Client, nil
			}
			return mesh.Peer{}, nil, errors.New("the primary has left the cluster")
		},
		Accept: func(answered topology.Member, _ bool) error {
			if answered != primary {
				return errors.New("the primary has restarted")
			}
			return nil
		},
	})
}

func (n *Node) stopFollowing() {
	n.standby.end()
	n.standby = nil
	n.config.Replicas.Stop(false)
}

// suspect proposes the node as the primary, if it is in sync and has not heard from the present one for a lease.
func (n *Node) suspect(m *topology.Map, g *topology.Group, now time.Time) {
	s := n.standby
	if now.Sub(s.steppedAt) > replica.Lease/2 { // While it stood still it could not hear.
		s.alertSince = now
	}
	s.steppedAt = now
	if s.campaigning || !slices.Contains(g.InSync, n.config.Self.Member) || n.config.Fault() != nil ||
		now.Sub(s.alertSince) < replica.Lease/2 || !n.primaryIsSilent() {
		return
	}
	s.campaigning = true
	n.running.Go(func() {
		n.campaign(s.ctx, m, g)
		n.change(func() { s.campaigning = false })
	})
}

func (n *Node) primaryIsSilent() bool {
	link, _ := n.config.Replicas.Link()
	return time.Since(link.HeardAt) > replica.Lease
}

func (n *Node) campaign(ctx context.Context, m *topology.Map, g *topology.Group) {
	ctx, cancel := context.WithTimeout(ctx, proposalLimit)
	defer cancel()
	if n.isBehind(ctx, m, g) {
		select {
		case <-time.After(headStart):
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil || !n.primaryIsSilent() {
		return
	}
	if outcome, err := n.Propose(ctx, g.Succeed(n.config.Self.Member, topology.Promoted, g.InSync[1:]...)); err == nil {
		for _, other := range g.InSync[1:] {
			if other.ID != n.ID() {
				n.running.Go(func() { n.tell(outcome.Map, other.ID) })
			}
		}
	}
}

func (n *Node) isBehind(ctx context.Context, m *topology.Map, g *topology.Group) bool {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	var others []topology.Node
	for _, member := range g.InSync[1:] {
		others = append(others, *m.Node(member.ID))
	}
	_, own := n.config.Replicas.Position()
	for _, status := range n.ask(ctx, others) {
		if status.Offset > own && slices.Contains(g.InSync, status.Member) {
			return true
		}
	}
	return false
}
