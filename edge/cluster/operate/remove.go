package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
)

// Remove takes out a named node, and returns once that can be stopped. A primary first hands over to a replica or,
// if it has none, gives its slots to the other groups.
func (o *Operator) Remove(ctx context.Context, name string) error {
	s, n, err := o.present(ctx, name)
	if err != nil {
		if status, _ := o.statusAt(ctx, name); s != nil && status.Cluster == s.Map.Cluster {
			o.report("%s has been removed already", name)
			return o.awaitDeparture(ctx, status.ID)
		}
		return err
	}
	if err := o.relieve(ctx, s, n); err != nil {
		return err
	}
	o.report("removing %s", n.URL)
	m, err := o.Propose(ctx, topology.Change{Remove: n.ID})
	if err != nil {
		return err
	}
	o.warn(m)
	return o.awaitDeparture(ctx, n.ID)
}

// relieve returns nil once the cluster can do without a node.
func (o *Operator) relieve(ctx context.Context, s *Survey, n topology.Node) error {
	g := s.Map.Group(n.Group)
	switch primary := primaryOf(s.Map, g.ID); {
	case len(s.Map.Nodes) == 1:
		return errors.New("that is the cluster's only node")
	case !s.hasMajorityWithout(n.ID):
		return fmt.Errorf("without %s, no majority of the nodes that vote would answer: first start or remove those that are down", n.URL)
	case primary.ID != n.ID && g.Member(n.ID) != nil && s.Silent[n.ID] == nil && !s.InSync(primary):
		return fmt.Errorf("%s may have its group's last copy, because the primary, %s, %s", n.URL, primary.URL, s.Problem(primary))
	case primary.ID != n.ID:
		return nil
	case s.Silent[n.ID] != nil && (len(s.Map.SlotsOf(g.ID)) > 0 || len(s.Map.NodesOf(g)) > 1):
		return fmt.Errorf("%s is a primary that does not answer, and no replica has taken over: start it again, or see `brink cluster failover --force`", n.URL)
	case len(s.Map.NodesOf(g)) == 1:
		return o.drain(ctx, s.Map, g.ID)
	case len(g.InSync) == 1:
		return fmt.Errorf("no replica of %s is in sync to take over: wait for one, or remove them first", n.URL)
	}
	return o.handOver(ctx, s, *s.Map.Node(g.InSync[1].ID))
}

// hasMajorityWithout reports whether most of the other voters answer. If there are none, the other nodes will become that.
func (s *Survey) hasMajorityWithout(id string) bool {
	others := slices.DeleteFunc(slices.Clone(s.Map.Nodes), func(n topology.Node) bool { return n.ID == id })
	voters := s.voters()
	if voting := slices.DeleteFunc(slices.Clone(others), func(n topology.Node) bool { return !slices.Contains(voters, n.ID) }); len(voting) > 0 {
		others = voting
	}
	count := len(others)
	return len(slices.DeleteFunc(others, func(n topology.Node) bool { return s.Silent[n.ID] != nil })) > count/2
}

// awaitDeparture returns once a node that has left the map has lost its vote too. Until then a majority may need it.
func (o *Operator) awaitDeparture(ctx context.Context, id string) error {
	_, err := o.poll(ctx, func(via mesh.Peer, m *topology.Map) error {
		if s := o.survey(ctx, via, m, m.Nodes); s.Leader() == "" || slices.Contains(s.voters(), id) {
			return errors.New("the node still votes in Raft")
		}
		return nil
	})
	return err
}

func (o *Operator) drain(ctx context.Context, m *topology.Map, group string) error {
	if len(m.SlotsOf(group)) == 0 && m.MoveOf(group) == nil {
		return nil
	}
	m, w, err := o.weigh(ctx)
	if err != nil {
		return err
	}
	return o.Take(ctx, stepsOf(m, w, plan{weights: w.by(BySlots), leaving: group}.moves(m, w.Keys)))
}
