// Package cluster makes a node play its part in a cluster.
package cluster

import (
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
