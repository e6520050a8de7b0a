package edge

import (
	"errors"
)

// CatchUp calls done, on any goroutine, once an edge has dropped its copies of
// all that the owner has replaced so far, or with the link's error.
func (n *Node) CatchUp(done func(error)) { n.uplink.RoundTrip(done) }

// Ready returns why the node cannot answer reads of its shared spaces now, if it cannot.
func (n *Node) Ready() error {
	if n.uplink == nil {
		return nil
	}
	if _, valid := n.uplink.Lease(n.config.Clock()); !valid {
		return errors.New("this edge has no lease from its upstream")
	}
	return nil
}
