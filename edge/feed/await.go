package feed

import (
	"slices"
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family/stream"
)

const (
	// mirrorTurn is the unit in which a mirror ages.
	mirrorTurn = time.Second
	// mirrorTurns without a reader end it. Readers come and go between their calls.
	mirrorTurns = 10
)

// A mirror keeps a topic's tail going for XREAD BLOCK, and knows where the stream ends.
type mirror struct {
	topic   *topic
	end     *Page // the tail's latest, if any
	readers map[*reader]struct{}
	idle    int // turns without them

	// horizon is where the stream ended one or two turns ago. A reader before it is
	// working through old entries, and shares nothing with the others.
	horizon, nextHorizon stream.ID
}

func (m *mirror) hear(p *Page) {
	if m.end = p; p.Last.Less(m.nextHorizon) {
		m.horizon, m.nextHorizon = stream.ID{}, stream.ID{}
	}
	for r := range m.readers {
		if r.read == nil && p.Err == nil { // As at an owner, it waits on if the key gets another type.
			r.take(p)
		}
	}
}

// Tick ends the mirrors that no one reads.
func (h *Hub) Tick(now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if now.Sub(h.turnedAt).Abs() < mirrorTurn {
		return
	}
	h.turnedAt = now
	for name, m := range h.mirrors {
		if m.end != nil {
			m.horizon, m.nextHorizon = m.nextHorizon, m.end.Last
		}
		if m.idle++; len(m.readers) > 0 {
			m.idle = 0
		} else if m.idle > mirrorTurns {
			m.topic.leave(m)
			delete(h.mirrors, name)
		}
	}
}

// An Awaited is an XREAD BLOCK that waits on the mirrors of its streams.
type Awaited struct {
	hub     *Hub
	count   int
	wake    func()
	readers []reader
	failed  bool // only the owner can answer
}

// A reader is an Awaited's place in one stream.
type reader struct {
	of      *Awaited
	mirror  *mirror
	cursor  Cursor
	read    *read // unless it follows the tail
	placed  bool  // it has learnt what the stream held
	entries []Entry
}

// Await starts an XREAD BLOCK, or returns nil if only the owner can answer. Without
// current, the mirrors may lack what the client has seen, so it first asks where the streams end.
// wake runs under the hub's lock when Answer may have changed its mind. End it with Stop.
func (h *Hub) Await(space int, asked stream.BlockingRead, current bool, wake func()) *Awaited {
	a := &Awaited{hub: h, count: asked.Count, wake: wake, readers: make([]reader, len(asked.Keys))}
	h.mu.Lock()
	defer h.mu.Unlock()
	for i, text := range asked.IDs {
		id, err := stream.ParseID(text)
		a.readers[i] = reader{of: a, cursor: Cursor{ID: id, Latest: string(text) == "$"}}
		m := h.mirrors[link.Name{Space: space, Key: string(asked.Keys[i])}]
		if !a.readers[i].cursor.Latest && (err != nil || m != nil && id.Less(m.horizon)) {
			return nil
		}
	}
	for i, key := range asked.Keys {
		name := link.Name{Space: space, Key: string(key)}
		m := h.mirrors[name]
		if m == nil {
			m = &mirror{readers: map[*reader]struct{}{}}
			h.mirrors[name], m.topic = m, h.join(name, m)
		}
		r := &a.readers[i]
		r.mirror, m.readers[r], m.idle = m, struct{}{}, 0
		if end := m.end; current && end != nil && end.Err == nil && (r.cursor.Latest || !r.cursor.ID.Less(end.Last)) {
			r.take(end)
		} else {
			r.read = m.topic.ask(r.cursor, !current, r)
		}
	}
	return a
}

func (r *reader) receive(p *Page) {
	if r.read = nil; p.Err == nil {
		r.take(p)
	} else if !r.placed {
		r.of.fail()
	}
}

func (a *Awaited) fail() {
	a.failed = true
	a.wake()
}

func (r *reader) take(p *Page) {
	if r.entries != nil {
		return
	}
	if r.cursor.Latest {
		r.cursor = Cursor{ID: p.Last}
	}
	if r.cursor.stepTo(p).from.Less(p.After) {
		r.read = r.mirror.topic.ask(r.cursor, false, r)
		return
	}
	placed := r.placed
	r.placed = true
	if first := slices.IndexFunc(p.Entries, func(e Entry) bool { return r.cursor.ID.Less(e.ID) }); first >= 0 {
		r.entries = p.Entries[first:]
		r.entries = r.entries[:min(len(r.entries), r.of.count)]
	}
	switch {
	case p.Until.Less(p.Last) && len(r.entries) < r.of.count:
		r.of.fail() // It wants more than a page.
	case r.entries != nil || !placed:
		r.of.wake()
	}
}

// Answer writes the reply, if there are entries or the time is up. With failed, it never will.
func (a *Awaited) Answer(timeIsUp bool, out engine.Reply) (answered, failed bool) {
	a.hub.mu.Lock()
	defer a.hub.mu.Unlock()
	ready := 0
	for i := range a.readers {
		if a.failed || !a.readers[i].placed {
			return false, a.failed
		}
		ready += int(engine.OneIf(a.readers[i].entries != nil))
	}
	if ready == 0 {
		if timeIsUp {
			out.NullArray()
		}
		return timeIsUp, false
	}
	stream.ReplyStreams(out, ready)
	for i := range a.readers {
		if r := &a.readers[i]; r.entries != nil {
			stream.ReplyStream(out, []byte(r.mirror.topic.name.Key))
			out.Array(len(r.entries))
			for _, e := range r.entries {
				out.Array(2)
				out.Bulk(e.ID.Append(a.hub.idText[:0]))
				frame.Texts(out, e.Fields)
			}
		}
	}
	return true, false
}

// Stop ends the wait.
func (a *Awaited) Stop() {
	a.hub.mu.Lock()
	defer a.hub.mu.Unlock()
	for i := range a.readers {
		r := &a.readers[i]
		if delete(r.mirror.readers, r); r.read != nil {
			r.mirror.topic.withdraw(r.cursor, r.read, r)
			r.read = nil
		}
	}
}

// IDs returns, after Stop, where it had got to in each stream.
func (a *Awaited) IDs() (ids [][]byte) {
	for _, r := range a.readers {
		id := []byte("$")
		if !r.cursor.Latest {
			id = r.cursor.ID.Append(nil)
		}
		ids = append(ids, id)
	}
	return ids
}

// endAwaited fails those who wait on the streams that match.
func (h *Hub) endAwaited(match func(space int, slot engine.Slot) bool) {
	for name, m := range h.mirrors {
		if match(name.Space, name.Slot()) {
			for r := range m.readers {
				r.of.fail()
			}
		}
	}
}
