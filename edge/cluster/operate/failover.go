package operate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/brinkcache/brink/edge/cluster"
	"github.com/brinkcache/brink/edge/cluster/topology"
)

// FailOver makes a named in-sync replica its group's primary. No write is lost, and none fails.
func (o *Operator) FailOver(ctx context.Context, name string) error {
	s, n, err := o.present(ctx, name)
	if err != nil {
		return err
	}
	switch primary := primaryOf(s.Map, n.Group); {
	case !s.InSync(primary):
		return fmt.Errorf("the primary, %s, %s. A replica that is in sync takes over unasked; for any other, --force accepts the loss", primary.URL, s.Problem(primary))
	case primary.ID == n.ID:
		o.report("%s is a primary already", n.URL)
		return o.awaitNode(ctx, n.ID)
	case !s.InSync(n):
		return fmt.Errorf("%s cannot take over, because it %s", n.URL, s.Problem(n))
	}
	return o.handOver(ctx, s, n)
}

func (o *Operator) handOver(ctx context.Context, s *Survey, heir topology.Node) error {
	primary := primaryOf(s.Map, heir.Group)
	o.report("handing over from %s to %s", primary.URL, heir.URL)
	if _, err := ask(ctx, o, s.via, peerOf(primary), cluster.HandOver, heir.ID); err != nil {
		return fmt.Errorf("%s: %w", primary.URL, err)
	}
	return o.awaitNode(ctx, heir.ID)
}

// Salvage gives the group of a named node a primary again, after all its in-sync copies are gone. That is
// the node with the fullest copy, and the writes which it lacks are lost.
func (o *Operator) Salvage(ctx context.Context, name string) error {
	s, n, err := o.present(ctx, name)
	if err != nil {
		return err
	}
	g := s.Map.Group(n.Group)
	if primary := primaryOf(s.Map, g.ID); g.Succession == topology.Salvaged && s.InSync(primary) {
		o.report("%s has been made the primary already", primary.URL)
		return o.awaitNode(ctx, primary.ID)
	}
	for _, member := range g.InSync {
		if status, answers := s.Heard[member.ID]; answers && status.Boot != member.Boot && !g.AllOnDisk(status) {
			continue // It may lack writes too, so it waits for just this.
		}
		if holder := *s.Map.Node(member.ID); o.anyoneReaches(ctx, s, holder, member) {
			return fmt.Errorf("%s still answers, and has all of the group's data: leave out --force, or stop that node first", holder.URL)
		}
	}
	fullest := s.Map.Fullest(g, s.Heard)
	if fullest.ID == "" {
		return errors.New("no node of that group answers: start one, even with empty directories, or add one with `brink cluster add --replica-of`")
	}
	o.report("making %s the primary, with the %d keys that it has", fullest.URL, fullest.Keys)
	if _, err := o.Propose(ctx, g.Succeed(fullest.Member, topology.Salvaged)); err != nil {
		return err
	}
	return o.awaitNode(ctx, fullest.ID)
}

// anyoneReaches reports whether this machine, or any node, gets an answer from a member that still has its data.
func (o *Operator) anyoneReaches(ctx context.Context, s *Survey, holder topology.Node, member topology.Member) bool {
	intact := func(status topology.Status, err error) bool {
		return err == nil && status.ID == member.ID && (status.Boot == member.Boot || status.Store && status.Origin == member.Origin)
	}
	answers := make([]bool, len(s.Map.Nodes)+1)
	var asking sync.WaitGroup
	asking.Go(func() { answers[len(s.Map.Nodes)] = intact(o.statusAt(ctx, holder.URL)) })
	for i, witness := range s.Map.Nodes {
		asking.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, askLimit)
			defer cancel()
			var status topology.Status
			said, err := ask(ctx, o, s.via, peerOf(witness), relay, relayed{peerOf(holder), string(cluster.AskStatus), []byte("{}")})
			answers[i] = err == nil && json.Unmarshal(said.Answer, &status) == nil && intact(status, nil)
		})
	}
	asking.Wait()
	return slices.Contains(answers, true)
}
