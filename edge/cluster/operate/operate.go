// Package operate does to a cluster what an operator asks. It keeps no state:
// each step is a change in Raft, so one that is interrupted can be run again.
package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/edge/cluster"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
)

const (
	// askLimit bounds a question to one node.
	askLimit = 2 * time.Second
	// workLimit bounds one that takes the node some work.
	workLimit = 15 * time.Second
	// A wait looks whether its step has ended after a tenth of the time so far, but within these bounds.
	minPoll, maxPoll = 10 * time.Millisecond, 500 * time.Millisecond
	// reportInterval is how often a wait says what it is waiting for.
	reportInterval = 2 * time.Second
)

// An Operator acts through the nodes at some URLs. It needs to reach only one
// node of a cluster, which passes on its questions to the others. It is safe for concurrent use.
type Operator struct {
	Client *mesh.Client
	URLs   []string
	// Progress, unless nil, is told of each step, and of what deserves a warning.
	Progress func(line string)

	lastEntry atomic.Int64 // of URLs
}

func (o *Operator) report(format string, args ...any) {
	if o.Progress != nil {
		o.Progress(fmt.Sprintf(format, args...))
	}
}

// statusAt asks whichever node is at a URL, from this machine.
func (o *Operator) statusAt(ctx context.Context, url string) (topology.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	status, err := cluster.AskStatus.Call(ctx, o.Client, mesh.Peer{URL: url}, struct{}{})
	switch {
	case errors.As(err, new(mesh.Refusal)):
		return status, fmt.Errorf("%s: %w", url, err)
	case err != nil:
		return status, fmt.Errorf("no node answers at %s, which should be its HTTP port: %w", url, err)
	}
	return status, nil
}

// entry returns a node to act through: one that knows Raft's leader, or failing that any of a cluster.
func (o *Operator) entry(ctx context.Context) (entry mesh.Peer, err error) {
	if len(o.URLs) == 0 {
		return entry, errors.New("name a node of the cluster")
	}
	for i, first := 0, int(o.lastEntry.Load()); i < len(o.URLs); i++ {
		at := (first + i) % len(o.URLs)
		switch status, failure := o.statusAt(ctx, o.URLs[at]); {
		case failure != nil:
			err = errors.Join(err, failure)
		case status.Cluster == "":
			err = errors.Join(err, fmt.Errorf("%s is not in a cluster yet: run `brink cluster create` or `brink cluster add`", o.URLs[at]))
		case status.Leader != "":
			o.lastEntry.Store(int64(at))
			return mesh.Peer{ID: status.ID, URL: o.URLs[at]}, nil
		default:
			entry = cmp.Or(entry, mesh.Peer{ID: status.ID, URL: o.URLs[at]})
		}
	}
	if entry.URL != "" {
		return entry, nil
	}
	return entry, err
}

// Propose commits a change, and returns the map as of then.
func (o *Operator) Propose(ctx context.Context, change topology.Change) (*topology.Map, error) {
	via, err := o.entry(ctx)
	if err != nil {
		return nil, err
	}
	return call(ctx, o, via, cluster.Propose, change)
}

// call gives up on a node that has stood still since it last answered.
func call[Question, Answer any](ctx context.Context, o *Operator, to mesh.Peer, method mesh.Method[Question, Answer], question Question) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, workLimit)
	defer cancel()
	return method.Call(ctx, o.Client, to, question)
}

// latest returns the present map, which takes a majority.
func (o *Operator) latest(ctx context.Context) (*topology.Map, error) {
	return o.Propose(ctx, topology.Change{})
}

// AwaitHealth returns the map once every node has it and is in sync, and every primary serves.
func (o *Operator) AwaitHealth(ctx context.Context) (*topology.Map, error) {
	return o.awaitNodes(ctx, func(topology.Node) bool { return true })
}

func (o *Operator) awaitNode(ctx context.Context, id string) error {
	_, err := o.awaitNodes(ctx, func(n topology.Node) bool { return n.ID == id })
	return err
}

// awaitNodes is AwaitHealth for the nodes that matter.
func (o *Operator) awaitNodes(ctx context.Context, matters func(topology.Node) bool) (*topology.Map, error) {
	return o.poll(ctx, func(via mesh.Peer, m *topology.Map) error {
		nodes := slices.DeleteFunc(slices.Clone(m.Nodes), func(n topology.Node) bool { return !matters(n) })
		s := o.survey(ctx, via, m, nodes)
		for _, n := range nodes {
			if problem := s.Problem(n); problem != "" {
				return fmt.Errorf("%s %s", n.URL, problem)
			} else if s.Heard[n.ID].Version < m.Version {
				return fmt.Errorf("%s has an earlier map", n.URL)
			}
		}
		return nil
	})
}

// poll returns the first map from now on that has no lack.
func (o *Operator) poll(ctx context.Context, lack func(via mesh.Peer, m *topology.Map) error) (*topology.Map, error) {
	var m *topology.Map
	look := func() error {
		via, err := o.entry(ctx)
		if err != nil {
			return err
		}
		if m == nil { // Only such a look is written to Raft's log.
			if m, err = call(ctx, o, via, cluster.Propose, topology.Change{}); err != nil {
				return err
			}
		} else if known, err := o.mapAt(ctx, via); err != nil {
			return err
		} else if known != nil && known.Version > m.Version {
			m = known
		}
		return lack(via, m)
	}
	for began, reported := time.Now(), time.Now(); ; {
		err := look()
		if err == nil {
			return m, nil
		} else if time.Since(reported) > reportInterval {
			o.report("waiting: %v", err)
			reported, m = time.Now(), nil // The entry may no longer hear of changes, as when it has been removed.
		}
		select {
		case <-time.After(min(max(time.Since(began)/10, minPoll), maxPoll)):
		case <-ctx.Done():
			return nil, fmt.Errorf("%w, while waiting: %w", context.Cause(ctx), err)
		}
	}
}

func (o *Operator) mapAt(ctx context.Context, at mesh.Peer) (*topology.Map, error) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	return cluster.AskMap.Call(ctx, o.Client, at, struct{}{})
}

func peerOf(n topology.Node) mesh.Peer { return mesh.Peer{ID: n.ID, URL: n.URL} }

func primaryOf(m *topology.Map, group string) topology.Node {
	return *m.Node(m.Group(group).Primary().ID)
}
