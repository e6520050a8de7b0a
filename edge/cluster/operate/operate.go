// Package operate does to a cluster what an operator asks. It keeps no state:
// each step is a change in Raft, so one that is interrupted can be run again.
package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brinkcache/brink/edge/cluster"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/engine"
)

const (
	// askLimit bounds a question to one node.
	askLimit = 2 * time.Second
	// pollInterval is how often it looks whether a step has ended.
	pollInterval = 20 * time.Millisecond
)

// An Operator acts through the nodes at some URLs.
type Operator struct {
	Client *mesh.Client
	URLs   []string
}

func (o *Operator) status(ctx context.Context, of mesh.Peer) (topology.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	status, err := cluster.AskStatus.Call(ctx, o.Client, of, struct{}{})
	if err != nil {
		return status, fmt.Errorf("%s: %w", of.URL, err)
	}
	return status, nil
}

// Propose commits a change through the first node that answers, and returns the map as of then.
func (o *Operator) Propose(ctx context.Context, change topology.Change) (m *topology.Map, err error) {
	for _, url := range o.URLs {
		if _, err = o.status(ctx, mesh.Peer{URL: url}); err == nil {
			return cluster.Propose.Call(ctx, o.Client, mesh.Peer{URL: url}, change)
		}
	}
	return nil, err
}

// Create makes a cluster of the nodes at the URLs: the first are the primaries, and each has so many replicas.
// It returns once all slots are served and all replicas are in sync.
func (o *Operator) Create(ctx context.Context, replicas int) (*topology.Map, error) {
	groups := len(o.URLs) / max(1, replicas+1)
	if replicas < 0 || groups == 0 || len(o.URLs) != groups*(replicas+1) {
		return nil, fmt.Errorf("%d nodes do not make groups of a primary and %d replicas", len(o.URLs), replicas)
	}
	first := &topology.Map{Cluster: topology.NewID()}
	for i, url := range o.URLs {
		status, err := o.status(ctx, mesh.Peer{URL: url})
		if err != nil {
			return nil, err
		}
		if i < groups {
			id := topology.NewID()
			slots := topology.Slots{First: engine.Slot(i * engine.Slots / groups), End: engine.Slot((i + 1) * engine.Slots / groups)}
			first.Groups = append(first.Groups, topology.Group{ID: id, InSync: []topology.Member{status.Member}})
			first.Ranges = append(first.Ranges, topology.Range{Slots: slots, Group: id})
		}
		first.Nodes = append(first.Nodes, topology.Node{ID: status.ID, URL: status.URL, Addr: status.Addr, Group: first.Groups[i%groups].ID})
	}
	for i, n := range first.Nodes {
		if _, err := cluster.Enlist.Call(ctx, o.Client, mesh.Peer{ID: n.ID, URL: o.URLs[i]}, first.Cluster); err != nil {
			return nil, fmt.Errorf("%s: %w", o.URLs[i], err)
		}
	}
	if _, err := cluster.Found.Call(ctx, o.Client, mesh.Peer{URL: o.URLs[0]}, first); err != nil {
		return nil, err
	}
	return o.AwaitHealth(ctx)
}

// AwaitHealth returns the map once every node has it and is in sync, and every primary serves.
func (o *Operator) AwaitHealth(ctx context.Context) (*topology.Map, error) {
	return o.poll(ctx, func(m *topology.Map) error {
		for _, n := range m.Nodes {
			g := m.Group(n.Group)
			switch status, err := o.status(ctx, mesh.Peer{ID: n.ID, URL: n.URL}); {
			case err != nil:
				return err
			case !slices.Contains(g.InSync, status.Member):
				return fmt.Errorf("%s is not in sync", n.URL)
			case status.Version < m.Version || !status.Whole || g.Primary().ID == n.ID && !status.Serving:
				return fmt.Errorf("%s is not ready", n.URL)
			}
		}
		return nil
	})
}

// poll returns the first map that has no lack.
func (o *Operator) poll(ctx context.Context, lack func(*topology.Map) error) (*topology.Map, error) {
	for {
		m, err := o.Propose(ctx, topology.Change{})
		if err == nil {
			if err = lack(m); err == nil {
				return m, nil
			}
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return nil, errors.Join(context.Cause(ctx), err)
		}
	}
}

// Move gives a run of one group's slots to another, and returns the map once that has them.
func (o *Operator) Move(ctx context.Context, move topology.Move) (*topology.Map, error) {
	m, err := o.Propose(ctx, topology.Change{Begin: &move})
	if err != nil {
		return nil, err
	}
	id := m.Version
	m, err = o.poll(ctx, func(m *topology.Map) error {
		if now := m.MoveOf(move.From); now != nil && now.ID == id {
			return errors.New("the move is still under way")
		}
		return nil
	})
	if err != nil || m.Owner(move.First).ID == move.To {
		return m, err
	}
	for _, group := range []string{move.To, move.From} {
		primary := m.Node(m.Group(group).Primary().ID)
		if status, _ := o.status(ctx, mesh.Peer{ID: primary.ID, URL: primary.URL}); status.MoveFailure != "" {
			return m, fmt.Errorf("the move was cancelled: %s", status.MoveFailure)
		}
	}
	return m, errors.New("the move was cancelled, because one of its primaries was replaced")
}
