package session

import "github.com/brinkcache/brink/engine"

// replicaCommands matter only on a cluster's replica.
func replicaCommands() engine.Family {
	choose := func(reads bool) engine.Handler {
		return handler(func(s *Session, _ *engine.Tx, _ [][]byte, out engine.Reply) error {
			s.set(readsMirrors, reads)
			s.client.ReadsMirrors = reads
			return ok(out)
		})
	}
	return engine.Family{Name: "cluster", Commands: []engine.Spec{
		{Name: "readonly", Arity: 1, Flags: own | engine.Fast, Run: choose(true)},
		{Name: "readwrite", Arity: 1, Flags: own | engine.Fast, Run: choose(false)},
	}}
}

// Mode returns what HELLO and INFO call the kind of node.
func (h *Hub) Mode() string {
	if h.settings.Get().Cluster {
		return "cluster"
	}
	return "standalone"
}

func (h *Hub) role() string {
	if h.IsReplica != nil && h.IsReplica() {
		return "replica"
	}
	return "master"
}
