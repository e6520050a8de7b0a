package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
)

// What an operator, or another node, may ask of a node that was started for a cluster.
const (
	// AskStatus works before the node is in a cluster, too.
	AskStatus mesh.Method[struct{}, topology.Status] = "status"
	// AskMap returns the node's map, which is nil until it has one.
	AskMap mesh.Method[struct{}, *topology.Map] = "map"
	// Enlist binds an empty node to the cluster with this ID. It must precede the change that adds the node.
	Enlist mesh.Method[string, struct{}] = "enlist"
	// Found makes a cluster of the nodes of a map, all of which are enlisted. Ask it of the first.
	Found mesh.Method[*topology.Map, *topology.Map] = "found"
	// Propose commits a change through any node, and returns the map as of then.
	Propose mesh.Method[topology.Change, *topology.Map] = "propose"
	// HandOver asks a primary to make way for the in-sync replica with this ID. No write is lost, and none fails.
	HandOver mesh.Method[string, *topology.Map] = "handover"
)

func (n *Node) serveCalls() {
	server := n.config.Server
	AskStatus.Serve(server, func(context.Context, struct{}) (topology.Status, error) { return n.Status(), nil })
	AskMap.Serve(server, func(context.Context, struct{}) (*topology.Map, error) { return n.Map(), nil })
	Enlist.Serve(server, func(_ context.Context, cluster string) (struct{}, error) { return struct{}{}, n.enlist(cluster) })
	Found.Serve(server, n.found)
	HandOver.Serve(server, n.HandOver)
	adopt.Serve(server, n.serveAdopt)
	Propose.Serve(server, func(ctx context.Context, change topology.Change) (*topology.Map, error) {
		ctx, cancel := context.WithTimeout(ctx, callLimit)
		defer cancel()
		outcome, err := n.Propose(ctx, change)
		return outcome.Map, err
	})
}

// callLimit is how long a call tries to reach Raft's leader.
const callLimit = 5 * time.Second

func (n *Node) enlist(cluster string) error {
	n.enlisting.Lock()
	defer n.enlisting.Unlock()
	switch status := n.Status(); {
	case cluster == "":
		return errors.New("a cluster needs an ID")
	case status.Cluster == cluster:
		return nil
	case status.Cluster != "":
		return errors.New("it has been in another cluster: to use it in this one, stop it and empty its dir and cluster-dir")
	case status.Keys > 0:
		return errors.New("it holds keys, which a cluster would delete: give it an empty dir, and copy them in with `brink import`")
	}
	if err := n.config.OnEnlist(cluster); err != nil {
		return err
	}
	return n.join(cluster)
}

func (n *Node) found(ctx context.Context, first *topology.Map) (*topology.Map, error) {
	raft := n.raft.Load()
	if raft == nil || first == nil || first.Cluster != n.Status().Cluster || first.Node(n.ID()) == nil {
		return nil, errors.New("a cluster must be founded by one of its nodes, once that is enlisted")
	}
	if err := raft.Bootstrap(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	if _, err := raft.Propose(ctx, topology.Change{Create: first}); err != nil && raft.Map() == nil { // Or an earlier try has made it.
		return nil, err
	}
	heard := n.survey(ctx, raft.Map())
	for { // As others get their votes, one of them may come to lead, and do the rest.
		err := n.reconcile(ctx, raft.Map(), heard)
		if err == nil || ctx.Err() != nil {
			return n.Map(), err
		}
		time.Sleep(stepInterval)
	}
}
