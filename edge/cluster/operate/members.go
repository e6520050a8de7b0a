package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinkcache/brink/edge/cluster"
	"github.com/brinkcache/brink/edge/cluster/topology"
)

// ShortID is how many digits of its ID name a node.
const ShortID = 8

// find returns the node that is named by its URL, its address for Redis clients, or the start of its ID.
func (o *Operator) find(ctx context.Context, m *topology.Map, name string) (topology.Node, error) {
	for _, n := range m.Nodes {
		if n.URL == name || n.Addr == name || len(name) >= ShortID && strings.HasPrefix(n.ID, name) {
			return n, nil
		}
	}
	if strings.Contains(name, "://") { // It may have another name than the one that it advertises.
		if status, err := o.statusAt(ctx, name); err == nil && m.Node(status.ID) != nil {
			return *m.Node(status.ID), nil
		}
	}
	return topology.Node{}, fmt.Errorf("%s is not in the cluster: `brink cluster status` lists the URLs and IDs of those who are", name)
}

// present surveys the latest map, and finds a node in it. If there is none of that name, it still returns the survey.
func (o *Operator) present(ctx context.Context, name string) (s *Survey, n topology.Node, err error) {
	via, err := o.entry(ctx)
	if err != nil {
		return nil, n, err
	}
	m, err := call(ctx, o, via, cluster.Propose, topology.Change{})
	if err != nil {
		return nil, n, err
	}
	if name != "" {
		n, err = o.find(ctx, m, name)
	}
	return o.survey(ctx, via, m, m.Nodes), n, err
}

// Add brings in the empty node at a URL: as a replica in the group of a named node or, with no name, as a primary without slots. It returns once that is in sync.
func (o *Operator) Add(ctx context.Context, url, replicaOf string) error {
	r, err := o.recruit(ctx, url)
	if err != nil {
		return err
	}
	s, sibling, err := o.present(ctx, replicaOf)
	if err != nil {
		return err
	}
	switch known := s.Map.GroupOf(r.ID); {
	case known == nil:
		err = o.admit(ctx, s, r, r.node(cmp.Or(sibling.Group, topology.NewID())))
	case known.ID == sibling.Group || replicaOf == "" && known.Primary().ID == r.ID:
		o.report("%s is in the cluster already", url)
	default:
		err = fmt.Errorf("%s is in the cluster already, in another role: remove it first", url)
	}
	if err != nil {
		return err
	}
	return o.awaitNode(ctx, r.ID)
}

func (o *Operator) admit(ctx context.Context, s *Survey, r recruit, as topology.Node) error {
	if slices.ContainsFunc(s.Map.Nodes, func(n topology.Node) bool { return n.URL == r.URL }) {
		return fmt.Errorf("a node of the cluster advertises %s too. An empty node that starts at the address of a lost one takes its place unasked", r.URL)
	}
	answering := slices.DeleteFunc(slices.Clone(s.Map.Nodes), func(n topology.Node) bool { return s.Silent[n.ID] != nil })
	if len(answering) == 0 {
		return errors.New("no node of the cluster answers at the address that it advertises")
	}
	if err := cmp.Or(r.check(s.Map.Cluster, s.Heard[answering[0].ID]), o.checkReach(ctx, s.via, as), o.checkReach(ctx, r.at, answering...)); err != nil {
		return err
	}
	o.report("adding %s", r.URL)
	if err := o.enlist(ctx, r, s.Map.Cluster); err != nil {
		return err
	}
	_, err := o.Propose(ctx, topology.Change{Add: &topology.Addition{Node: as, Member: r.Member}})
	return err
}
