// Package link keeps an edge in step with its upstream. It has no socket,
// goroutine or clock: messages and the time go in, and frames come out in an
// outbox. docs/consistency.md has the promises that it keeps.
//
// An [Uplink] is the edge's end of a link, and a [Downlink] the upstream's. An
// [Upstream] is all of a node's uplinks: one, or one to each owner of a cluster.
// Everything rests on one order. The upstream queues a key's fill, and later
// its drop, under that key's lock. Whatever it queues afterwards, be it a
// reply, a fill or a lease, arrives behind the drops of all it could have seen.
// So what an edge holds of a slot is always part of one past state of the owner.
package link

import (
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
)

const (
	// TickInterval is how often both ends want Tick to be called.
	TickInterval = 50 * time.Millisecond

	// heartbeat is the longest that either end of a working link stays silent.
	heartbeat = 500 * time.Millisecond
	// SilenceLimit is the silence after which a socket counts as broken.
	SilenceLimit = 6 * heartbeat

	// keepBytes of unacknowledged messages are more than two sockets' buffers
	// hold, so a link that breaks at full speed can still resume.
	keepBytes = 16 << 20
)

// A Name is a key and its space.
type Name struct {
	Space int
	Key   string
}

// Write writes the space and the key.
func (n Name) Write(out engine.Reply) {
	out.Int(int64(n.Space))
	out.BulkString(n.Key)
}

// ReadName reads what Write wrote.
func ReadName(f *frame.Frame) Name { return Name{int(f.Int()), string(f.Text())} }

func (n Name) begin(out engine.Reply, name string, more int) {
	out.Array(3 + more)
	out.BulkString(name)
	n.Write(out)
}

// Slot returns the key's.
func (n Name) Slot() engine.Slot { return engine.SlotOf([]byte(n.Key)) }

func (n Name) in(e *engine.Engine) bool { return n.Space >= 0 && n.Space < e.Spaces() }

func runAll(actions []func()) {
	for _, action := range actions {
		action()
	}
}
