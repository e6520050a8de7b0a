package operate

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/brinkcache/brink/edge/cluster"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
)

// A Survey is a map, and what its nodes say of themselves.
type Survey struct {
	Map *topology.Map
	// Each node is in Heard or in Silent, by its ID.
	Heard  map[string]topology.Status
	Silent map[string]error

	via mesh.Peer // passed on the questions
}

// Survey asks every node how it is. It needs no majority.
func (o *Operator) Survey(ctx context.Context) (*Survey, error) {
	via, err := o.entry(ctx)
	if err != nil {
		return nil, err
	}
	m, err := o.mapAt(ctx, via)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", via.URL, err)
	} else if m == nil {
		return nil, fmt.Errorf("%s has not heard from a majority of its cluster since it started: start more of the nodes, or ask another", via.URL)
	}
	s := o.survey(ctx, via, m, m.Nodes)
	if leader := s.Heard[s.Leader()]; leader.Version > m.Version { // The entry is cut off from Raft, or has been removed.
		if newer, _ := ask(ctx, o, via, peerOf(*m.Node(leader.ID)), cluster.AskMap, struct{}{}); newer != nil {
			s = o.survey(ctx, via, newer, newer.Nodes)
		}
	}
	return s, nil
}

func (o *Operator) survey(ctx context.Context, via mesh.Peer, m *topology.Map, nodes []topology.Node) *Survey {
	var (
		mu     sync.Mutex
		asking sync.WaitGroup
		s      = &Survey{Map: m, Heard: map[string]topology.Status{}, Silent: map[string]error{}, via: via}
	)
	for _, n := range nodes {
		asking.Go(func() {
			status, err := o.statusVia(ctx, via, peerOf(n))
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				s.Silent[n.ID] = err
			} else {
				s.Heard[n.ID] = status
			}
		})
	}
	asking.Wait()
	return s
}

// Leader returns the ID of the node that says that it leads Raft, if one does.
func (s *Survey) Leader() string {
	for id, status := range s.Heard {
		if status.Leader == id {
			return id
		}
	}
	return ""
}

// voters returns the IDs of those who vote in Raft, by its leader's word.
func (s *Survey) voters() []string { return s.Heard[s.Leader()].Voters }

// InSync reports whether a node answers, and is in its group's in-sync set.
func (s *Survey) InSync(n topology.Node) bool {
	status, answers := s.Heard[n.ID]
	return answers && slices.Contains(s.Map.Group(n.Group).InSync, status.Member)
}

// Problem returns what is wrong with a node, if anything, in words that follow its name.
func (s *Survey) Problem(n topology.Node) string {
	switch status, primary := s.Heard[n.ID], s.Map.Group(n.Group).Primary().ID == n.ID; {
	case s.Silent[n.ID] != nil:
		return fmt.Sprint("does not answer: ", s.Silent[n.ID])
	case primary && !s.InSync(n):
		return "has restarted, and its group has no new primary yet"
	case primary && !status.Serving:
		return "is a primary that does not serve"
	case !s.InSync(n) || !status.Whole:
		return fmt.Sprintf("is not in sync: it has %d keys so far", status.Keys)
	}
	return ""
}

// Problems returns all that is wrong with the cluster.
func (s *Survey) Problems() (problems []string) {
	if s.Leader() == "" {
		problems = append(problems, "no node leads Raft, so nothing can fail over or move: a majority must be up, and reach each other")
	}
	for _, n := range s.Map.Nodes {
		if s.Heard[n.ID].Faulty {
			problems = append(problems, n.URL+" takes no writes, because its disk is full, hangs or has failed: fix that, and restart it")
		} else if problem := s.Problem(n); problem != "" {
			problems = append(problems, n.URL+" "+problem)
		}
	}
	return problems
}
