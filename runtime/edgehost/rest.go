package edgehost

import "github.com/brinkcache/brink/edge/rest"

// NewREST returns the REST door of a host that has started.
func (h *Host) NewREST() *rest.Server {
	config := rest.Config{Host: h}
	if h.hub.Edge {
		config.CatchUp = h.node.CatchUp
	}
	return rest.NewServer(config)
}

// Ready returns why the node cannot answer reads now, if it cannot.
func (h *Host) Ready() error { return h.node.Ready() }
