package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"

	"github.com/brinkcache/brink/edge/cluster"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/engine"
)

// minVoters is the smallest Raft that has a majority after a failure.
const minVoters = 3

// A recruit is a node that is to join a cluster.
type recruit struct {
	topology.Status
	// at is where this machine reaches it.
	at mesh.Peer
}

func (o *Operator) recruit(ctx context.Context, url string) (recruit, error) {
	status, err := o.statusAt(ctx, url)
	return recruit{status, mesh.Peer{ID: status.ID, URL: url}}, err
}

func (r recruit) node(group string) topology.Node {
	return topology.Node{ID: r.ID, URL: r.URL, Addr: r.Addr, Group: group}
}

// check returns why the node cannot join the cluster with an ID, and another node of it.
func (r recruit) check(clusterID string, other topology.Status) error {
	kind := map[bool]string{true: "a store (it has a dir)", false: "a cache (it has no dir)"}
	switch {
	case r.Cluster != "" && r.Cluster != clusterID:
		return fmt.Errorf("%s is or was in another cluster: to use it in this one, stop it and empty its dir and cluster-dir", r.at.URL)
	case r.Cluster == "" && r.Keys > 0:
		return fmt.Errorf("%s holds %d keys, which a cluster would delete: give it an empty dir, and copy them in with `brink import`", r.at.URL, r.Keys)
	case r.Store != other.Store:
		return fmt.Errorf("%s is %s, but %s is %s: a cluster's nodes are all of one kind", r.at.URL, kind[r.Store], other.URL, kind[other.Store])
	case r.Spaces != other.Spaces:
		return fmt.Errorf("%s has databases %d, but %s has %d: give all nodes the same", r.at.URL, r.Spaces, other.URL, other.Spaces)
	}
	return nil
}

// checkReach returns an error unless a node reaches some others at the addresses that they advertise.
func (o *Operator) checkReach(ctx context.Context, from mesh.Peer, others ...topology.Node) error {
	for _, n := range others {
		if _, err := o.statusVia(ctx, from, peerOf(n)); err != nil {
			return fmt.Errorf("the node at %s cannot reach %s, which a node advertises as its address (see --advertise): %w", from.URL, n.URL, err)
		}
	}
	return nil
}

func (o *Operator) enlist(ctx context.Context, r recruit, clusterID string) error {
	if _, err := call(ctx, o, r.at, cluster.Enlist, clusterID); err != nil {
		return fmt.Errorf("%s: %w", r.at.URL, err)
	}
	return nil
}

// Create makes a cluster of the nodes at the URLs, in which each primary has so many replicas. Where hosts make no
// difference, the first are the primaries. It changes no node until all have passed its checks, and
// returns once all slots are served and all replicas are in sync.
func (o *Operator) Create(ctx context.Context, replicas int) (*topology.Map, error) {
	groups := len(o.URLs) / max(1, replicas+1)
	if replicas < 0 || groups == 0 || len(o.URLs) != groups*(replicas+1) {
		return nil, fmt.Errorf("%d nodes do not make groups of a primary and %d replicas", len(o.URLs), replicas)
	}
	recruits, err := o.recruitAll(ctx)
	if err != nil {
		return nil, err
	}
	clusterID, founder := topology.NewID(), recruits[0]
	for _, r := range recruits {
		clusterID = cmp.Or(r.Cluster, clusterID) // An earlier try has enlisted it.
		if r.Version == 0 && len(r.Voters) == 0 {
			continue
		}
		// It is part of a Raft, even if it has no map since its start. To found another would mix their logs.
		switch m, err := call(ctx, o, r.at, cluster.Propose, topology.Change{}); {
		case err == nil:
			return o.resumeCreate(ctx, m, r, recruits, groups)
		case !errors.Is(err, mesh.Refusal(topology.ErrNotCreated.Error())):
			return nil, fmt.Errorf("%s is in a cluster already, but %w", r.at.URL, err)
		}
		founder = r
	}
	first := layOut(clusterID, recruits, groups)
	failures := make([]error, len(recruits))
	var checking sync.WaitGroup
	for i, r := range recruits {
		checking.Go(func() {
			failures[i] = cmp.Or(r.check(clusterID, recruits[0].Status), o.checkReach(ctx, r.at, first.Nodes...))
		})
	}
	if checking.Wait(); cmp.Or(failures...) != nil {
		return nil, cmp.Or(failures...)
	}
	o.warn(first)
	o.report("enlisting %d nodes", len(recruits))
	for _, r := range recruits {
		if err := o.enlist(ctx, r, clusterID); err != nil {
			return nil, err
		}
	}
	o.report("giving the slots to %d primaries", groups)
	if _, err := call(ctx, o, founder.at, cluster.Found, first); err != nil {
		return nil, fmt.Errorf("%s: %w", founder.at.URL, err)
	}
	return o.AwaitHealth(ctx)
}

func (o *Operator) recruitAll(ctx context.Context) (recruits []recruit, err error) {
	for _, url := range o.URLs {
		r, err := o.recruit(ctx, url)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(recruits, func(other recruit) bool { return other.ID == r.ID }); i >= 0 {
			return nil, fmt.Errorf("%s and %s are the same node, or have copies of one cluster-dir", recruits[i].at.URL, url)
		}
		recruits = append(recruits, r)
	}
	return recruits, nil
}

// resumeCreate waits for the cluster that a member is in, if that is the one asked for.
func (o *Operator) resumeCreate(ctx context.Context, m *topology.Map, member recruit, recruits []recruit, groups int) (*topology.Map, error) {
	if slices.ContainsFunc(recruits, func(r recruit) bool { return m.Node(r.ID) == nil }) || len(m.Nodes) != len(recruits) || len(m.Groups) != groups {
		return nil, fmt.Errorf("%s is in a cluster already: grow that with `brink cluster add`, or stop the node and empty its dir and cluster-dir", member.at.URL)
	}
	o.report("these nodes are a cluster already")
	return o.AwaitHealth(ctx)
}

// warn reports the failures that a cluster would not survive.
func (o *Operator) warn(m *topology.Map) {
	if len(m.Nodes) < minVoters {
		o.report("warning: with fewer than %d nodes, no majority is left when one fails, so nothing can fail over", minVoters)
	}
	alone, together := 0, 0
	for i := range m.Groups {
		nodes := m.NodesOf(&m.Groups[i])
		if len(nodes) == 1 {
			alone++
		} else if !slices.ContainsFunc(nodes, func(n topology.Node) bool { return hostOf(n.URL) != hostOf(nodes[0].URL) }) {
			together++
		}
	}
	if alone > 0 {
		o.report("warning: %d of %d primaries have no replica, so their slots are not served while they are down", alone, len(m.Groups))
	}
	if together > 0 {
		o.report("warning: %d of %d primaries have no replica on another host", together, len(m.Groups))
	}
}

func hostOf(address string) string {
	if u, err := url.Parse(address); err == nil {
		return u.Hostname()
	}
	return address
}

// layOut returns the first map of a cluster. Node i of it is in group i%groups.
func layOut(clusterID string, recruits []recruit, groups int) *topology.Map {
	m := &topology.Map{Cluster: clusterID}
	for i, r := range spread(recruits, groups) {
		if i < groups {
			id := topology.NewID()
			slots := topology.Slots{First: engine.Slot(i * engine.Slots / groups), End: engine.Slot((i + 1) * engine.Slots / groups)}
			m.Groups = append(m.Groups, topology.Group{ID: id, InSync: []topology.Member{r.Member}})
			m.Ranges = append(m.Ranges, topology.Range{Slots: slots, Group: id})
		}
		m.Nodes = append(m.Nodes, r.node(m.Groups[i%groups].ID))
	}
	return m
}

// spread orders nodes so that the hosts take turns at primaries, and few of a group share a host.
func spread(recruits []recruit, groups int) []recruit {
	hosts, turns, taken := map[string]string{}, map[string]int{}, map[string]int{}
	for _, r := range recruits {
		host := hostOf(r.URL)
		hosts[r.ID], turns[r.ID] = host, taken[host]
		taken[host]++
	}
	order := slices.SortedStableFunc(slices.Values(recruits), func(a, b recruit) int { return cmp.Compare(turns[a.ID], turns[b.ID]) })
	crowding := func(i int) (neighbours int) {
		for j := i % groups; j < len(order); j += groups {
			neighbours += int(engine.OneIf(hosts[order[j].ID] == hosts[order[i].ID]))
		}
		return neighbours
	}
	for improved := true; improved; {
		improved = false
		for i := groups; i < len(order); i++ {
			for j := groups; j < i; j++ {
				before := crowding(i) + crowding(j)
				if order[i], order[j] = order[j], order[i]; crowding(i)+crowding(j) < before {
					improved = true
				} else {
					order[i], order[j] = order[j], order[i]
				}
			}
		}
	}
	return order
}
