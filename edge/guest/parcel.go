package guest

import (
	"sync"
	"sync/atomic"

	"github.com/brinkcache/brink/engine/spare"
)

// maxParcelWords bounds the arguments that a parcel keeps room for.
const maxParcelWords = 1 << 14

// A parcel is an edge's message. Lanes start its commands in their own time, and the
// last to do so lets its memory be used again. If one never does, the collector takes it.
type parcel struct {
	message []byte
	args    arena
	holders atomic.Int32
	spares  *sync.Pool
}

// wrap returns a parcel that the caller holds.
func (n *Node) wrap(message []byte) *parcel {
	p, found := n.spareParcels.Get().(*parcel)
	if !found {
		p = &parcel{spares: &n.spareParcels}
	}
	p.message = message
	p.holders.Store(1)
	return p
}

func (p *parcel) release() {
	if p.holders.Add(-1) > 0 {
		return
	}
	spare.Give(p.message)
	clear(p.args)
	if p.message, p.args = nil, p.args[:0]; cap(p.args) <= maxParcelWords {
		p.spares.Put(p)
	}
}
