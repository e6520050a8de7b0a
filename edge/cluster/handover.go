package cluster

import (
	"context"
	"errors"
	"slices"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/engine"
)

var errNotPrimary = errors.New("that node is not a primary")

// HandOver makes an in-sync replica the primary in this one's place, or with an empty ID any. Commands wait meanwhile.
// It first waits for an earlier handover, and succeeds if that has made the same replica the primary.
func (n *Node) HandOver(ctx context.Context, id string) (*topology.Map, error) {
	done := make(chan error, 1)
	n.running.Go(func() { // The pause lasts until the outcome is known, even if the caller has gone.
		n.handing.Lock()
		defer n.handing.Unlock()
		done <- n.handOver(ctx, id)
	})
	select {
	case err := <-done:
		return n.Map(), err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (n *Node) handOver(ctx context.Context, id string) (err error) {
	if g := n.Map().GroupOf(n.ID()); g != nil && g.Primary().ID == id {
		return nil
	}
	n.config.Engine.Settle(0, engine.Slots) // A long script is waited for while the other slots are still served.
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var (
		t    *term
		heir topology.Member
	)
	n.change(func() {
		t = n.term
		if heir, err = n.chooseHeir(id); err == nil {
			t.heir, n.briefing = heir.ID, true
		}
	})
	if err != nil {
		return err
	}
	defer n.change(func() { t.heir, n.briefing = "", false })
	n.config.Engine.Settle(0, engine.Slots)
	catchingUp, cancel := context.WithTimeout(t.ctx, catchUpLimit)
	defer cancel()
	if err = n.config.Replicas.Secure(catchingUp); err != nil {
		return errors.Join(errors.New("the replicas did not catch up in time"), err)
	}
	defer n.step() // It stands down while it still knows its heir.
	return n.abdicate(t, heir)
}

func (n *Node) chooseHeir(id string) (heir topology.Member, err error) {
	if n.term == nil {
		return heir, errNotPrimary
	}
	switch g := n.placed.m.GroupOf(n.ID()); {
	case n.raft.Load().Leader() == "":
		return heir, errors.New("no node leads Raft: a majority of them must be up")
	case id == "" && len(g.InSync) > 1:
		return g.InSync[1], nil
	case id != n.ID() && g.Member(id) != nil:
		return *g.Member(id), nil
	}
	return heir, errors.New("only a replica that is in sync can take over without a loss")
}

// abdicate returns once it is certain whether the heir has taken over.
func (n *Node) abdicate(t *term, heir topology.Member) error {
	for t.ctx.Err() == nil {
		g := n.raft.Load().Map().GroupOf(n.ID())
		if g == nil || g.Term != t.number || !slices.Contains(g.InSync, heir) {
			break
		}
		if _, err := n.Propose(t.ctx, g.Succeed(heir, topology.Handed, g.InSync...)); !errors.As(err, new(mesh.Refusal)) {
			break
		}
	}
	m := n.raft.Load().Map()
	if g := m.GroupOf(heir.ID); g == nil || g.Primary() != heir {
		return errors.New("the group changed during the handover")
	}
	n.tell(m, heir.ID)
	return nil
}
