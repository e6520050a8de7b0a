package edge

import (
	"errors"
)

// CatchUp calls done, on any goroutine, once an edge has dropped its copies of
// all that the owner has replaced so far, or with the link's error.
func (n *Node) CatchUp(done func(error)) { n.upstream.RoundTrip(done) }

// Ready returns why the node can answer no read of its shared spaces now, if it cannot.
func (n *Node) Ready() error {
	if len(n.config.Upstream) == 0 {
		return nil
	}
	if !n.upstream.Home().Leased(n.config.Clock()) {
		return errors.New("this edge has no lease from its upstream")
	}
	return nil
}
