package replica

import (
	"context"
	"slices"
	"sync"

	"github.com/brinkcache/brink/engine"
)

// A gate holds back a node's replies until the writes that they depend on are
// safe: at a primary on its replicas, and at a replica wherever its primary wants
// them. It stays as it is when a replica is promoted. It is safe for concurrent use.
type gate struct {
	log *engine.Log

	mu    sync.Mutex
	hold  *engine.Hold // nil while it is open
	safe  engine.Position
	marks []mark // of a replica, that are not yet released
}

// A mark says at which position of its own log a replica had come to an offset.
type mark struct {
	offset   uint64
	position engine.Position
}

// close starts to hold back later writes, unless it does already.
func (g *gate) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.hold == nil {
		g.safe = g.log.Last()
		g.hold = g.log.Hold()
	}
}

// open lets all replies go.
func (g *gate) open() { g.end((*engine.Hold).Drop) }

// abandon fails the replies that it holds back, and opens.
func (g *gate) abandon(client *engine.Client) { g.end(client.Abandon) }

func (g *gate) end(how func(*engine.Hold)) {
	g.mu.Lock()
	hold := g.hold
	g.hold, g.marks = nil, nil
	g.mu.Unlock()
	if hold != nil {
		how(hold)
	}
}

func (g *gate) holdsAny() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.hold != nil && g.safe < g.log.Last()
}

func (g *gate) stall(stalled bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.hold != nil {
		g.hold.Stall(stalled)
	}
}

// release lets go of a primary's positions.
func (g *gate) release(safe engine.Position) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.marks = nil; g.hold != nil && safe > g.safe {
		g.safe = safe
		g.hold.Release(safe)
	}
}

// note says that a replica has applied the batches up to an offset, and that its primary has released those up to another.
func (g *gate) note(applied, released uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.hold == nil {
		return
	}
	if now := (mark{applied, g.log.Last()}); len(g.marks) > 0 && g.marks[len(g.marks)-1].offset == applied {
		g.marks[len(g.marks)-1] = now
	} else {
		g.marks = append(g.marks, now)
	}
	passed := slices.IndexFunc(g.marks, func(m mark) bool { return m.offset > released })
	if passed < 0 {
		passed = len(g.marks)
	}
	if passed > 0 && g.marks[passed-1].position > g.safe {
		g.safe = g.marks[passed-1].position
		g.hold.Release(g.safe)
	}
	g.marks = slices.Delete(g.marks, 0, passed)
}

// awaitDisk returns once all that the node has written is as safe as it is without this gate.
func (g *gate) awaitDisk(ctx context.Context) error {
	g.mu.Lock()
	hold := g.hold
	g.mu.Unlock()
	if hold == nil {
		return g.log.Await(ctx, g.log.Last())
	}
	return hold.AwaitOthers(ctx, g.log.Last())
}
