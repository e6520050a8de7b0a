package clusterhost

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/cluster"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/engine"
)

// reachLimit without an answer, a change does not wait for a node.
const reachLimit = 2 * time.Second

// A sharedCall is a command that changes users or functions, with the handler that it has outside a cluster.
type sharedCall struct {
	engine.Call
	run   engine.Handler
	space int
}

// shareCommands sends the commands that change users and functions through Raft.
func (h *Host) shareCommands() {
	for command, subcommands := range map[string]string{"acl": "setuser deluser", "function": "load delete flush restore"} {
		for name := range strings.FieldsSeq(subcommands) {
			spec := h.Engine.Commands().Lookup([]byte(command)).Subcommand([]byte(name))
			run := spec.Run
			spec.Flags |= engine.NoMulti | engine.Shared
			spec.Run = func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
				if !tx.MayBlock() {
					return engine.Error("ERR in a cluster, users and functions cannot be changed inside a transaction")
				}
				call := sharedCall{engine.Call{Spec: spec, Args: engine.CloneArgs(args)}, run, tx.Space().Index()}
				return await(tx, out, func(ctx context.Context, out engine.Reply) error { return h.sharer.share(ctx, call, out) })
			}
		}
	}
}

// share replies once every node that answers has the change. Whoever revokes a right must hear of those that do not.
func (s *sharer) share(ctx context.Context, call sharedCall, out engine.Reply) error {
	var reply engine.Tape
	index, err := s.commit(ctx, call, &reply)
	if err != nil {
		return err
	}
	silent, failed := s.spread(ctx, index)
	if strings.HasPrefix(call.Spec.Name, "acl") {
		failed = append(failed, silent...)
	}
	if slices.Sort(failed); len(failed) > 0 {
		return engine.Errorf("ERR the change is made, but not yet in force at %s", strings.Join(failed, ", "))
	}
	reply.Play(out)
	return nil
}

// commit drafts the change on the latest state and proposes it, until no other has come between. It returns an index that has it.
func (s *sharer) commit(ctx context.Context, call sharedCall, reply *engine.Tape) (index uint64, err error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return 0, engine.Error("TRYAGAIN nothing was changed, because earlier changes are still waiting for the cluster")
	}
	at, _, err := s.propose(ctx, topology.Change{})
	if err != nil {
		return 0, engine.Errorf("CLUSTERDOWN nothing was changed: %v", err)
	}
	for {
		draft, err := s.draft(call, reply)
		if now := s.standing(); string(now.shared[versionKey]) != string(at.shared[versionKey]) {
			at = now
			continue
		} else if err != nil || len(draft) == 0 {
			return at.index, err
		}
		change := topology.Change{Share: map[string][]byte{versionKey: []byte(topology.NewID())}, Expect: map[string][]byte{versionKey: at.shared[versionKey]}}
		for entry, text := range draft {
			change.Share[keyOf(entry)] = []byte(text)
		}
		var made bool
		if at, made, err = s.propose(ctx, change); err != nil {
			return 0, engine.Errorf("UNKNOWN the change may or may not have been made: %v", err)
		} else if made {
			return at.index, nil
		}
	}
}

// propose returns the node's standing once that is past the change, whether Raft has taken it or refused it.
func (s *sharer) propose(ctx context.Context, change topology.Change) (at *standing, made bool, err error) {
	outcome, err := s.cluster.Propose(ctx, change)
	if err != nil && (outcome.Map == nil || !errors.As(err, new(mesh.Refusal))) {
		return nil, false, err
	}
	at, err = s.reach(ctx, outcome.Index)
	return at, outcome.Refusal == "", err
}

// draft returns what a command would change. Cluster clients send FUNCTION LOAD to every primary, so code that is loaded already is no error.
func (s *sharer) draft(call sharedCall, reply *engine.Tape) (engine.Draft, error) {
	try := func(args [][]byte) (engine.Draft, error) {
		draft := engine.Draft{}
		client := s.Engine.NewClient(draft)
		defer client.Close()
		client.Select(call.space)
		reply.Reset()
		return draft, client.Do(func(plan *engine.Plan) {
			if call.Spec.Flags&engine.OwnLocks == 0 {
				plan.Command(&call.Call)
			}
		}, func(tx *engine.Tx) error { return call.run(tx, args, reply) })
	}
	draft, err := try(call.Args)
	if err != nil && call.Spec.Name == "function|load" && strings.HasSuffix(err.Error(), "already exists") {
		if same, failure := try(slices.Insert(slices.Clone(call.Args), 2, []byte("replace"))); failure == nil && len(same) == 0 {
			return same, nil
		}
	}
	return draft, err
}

// spread waits for every node to apply an index. It returns the URLs of those that do not answer, and of those that do but have not.
func (s *sharer) spread(ctx context.Context, index uint64) (silent, failed []string) {
	var (
		mu      sync.Mutex
		waiting sync.WaitGroup
	)
	for _, n := range s.shownMap().Nodes {
		waiting.Go(func() {
			peer := mesh.Peer{ID: n.ID, URL: n.URL}
			asking, cancel := context.WithTimeout(ctx, reachLimit)
			defer cancel()
			list := &silent
			_, err := cluster.AskStatus.Call(asking, s.client, peer, struct{}{})
			if err == nil {
				list = &failed
				_, err = catchUp.Call(ctx, s.client, peer, index)
			}
			if err != nil {
				mu.Lock()
				defer mu.Unlock()
				*list = append(*list, fmt.Sprintf("%s (%v)", n.URL, strings.ReplaceAll(err.Error(), "\n", "; ")))
			}
		})
	}
	waiting.Wait()
	return silent, failed
}
