package feed

import (
	"errors"
	"math/bits"
	"slices"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/outbox"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family/stream"
)

// A topic is a stream that someone follows. It has one tail at its source, and
// keeps no entries: a follower that the tail's page does not fit, because it
// is new or was slow, reads pages of its own until it does.
type topic struct {
	hub       *Hub
	name      link.Name
	cancel    func()
	listeners map[listener]struct{}
	reads     map[Cursor]*read
}

// A listener hears a topic's tail, under the hub's lock.
type listener interface{ hear(*Page) }

// A read is a page that has been asked for.
type read struct {
	receivers []receiver
	cancel    func()
}

// A receiver gets the page of a read, under the hub's lock.
type receiver interface{ receive(*Page) }

// ask reads a page for a receiver, with all others at the same cursor. With anew it joins no earlier read.
func (t *topic) ask(from Cursor, anew bool, to receiver) *read {
	r := t.reads[from]
	if r == nil || anew || from.Latest { // An earlier read may end before an entry that this client knows of.
		r = &read{}
		t.reads[from] = r
		r.cancel = t.hub.sourceOf(t.name.Space).Read(t.name, from, func(p *Page) {
			t.hub.mu.Lock()
			defer t.hub.mu.Unlock()
			t.forget(from, r)
			for _, to := range r.receivers {
				to.receive(p)
			}
		})
	}
	r.receivers = append(r.receivers, to)
	return r
}

func (t *topic) withdraw(from Cursor, r *read, to receiver) {
	if r.receivers = slices.DeleteFunc(r.receivers, func(other receiver) bool { return other == to }); len(r.receivers) == 0 {
		r.cancel()
		t.forget(from, r)
	}
}

func (t *topic) forget(from Cursor, r *read) {
	if t.reads[from] == r {
		delete(t.reads, from)
	}
}

func (h *Hub) join(name link.Name, l listener) *topic {
	t := h.topics[name]
	if t == nil {
		t = &topic{hub: h, name: name, listeners: map[listener]struct{}{}, reads: map[Cursor]*read{}}
		h.topics[name] = t
		t.cancel = h.sourceOf(name.Space).Tail(name, func(p *Page) {
			h.mu.Lock()
			defer h.mu.Unlock()
			for l := range t.listeners {
				l.hear(p)
			}
		})
	}
	t.listeners[l] = struct{}{}
	return t
}

func (t *topic) leave(l listener) {
	if _, joined := t.listeners[l]; !joined {
		return
	}
	if delete(t.listeners, l); len(t.listeners) == 0 {
		t.cancel()
		delete(t.hub.topics, t.name)
	}
}

// locked wraps an action for a caller that does not hold the hub's lock.
func (h *Hub) locked(action func()) func() {
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		action()
	}
}

// A follower is a client's "follow".
type follower struct {
	topic  *topic
	box    *outbox.Outbox
	id     int64
	cursor Cursor
	onEnd  func()

	answered bool  // it has had its "ok"
	waiting  bool  // for a read, or for room in its outbox; it ignores the tail meanwhile
	read     *read // if for a read
	stopped  bool
}

// Follow answers a client's "follow", and goes on writing the stream's entries
// to its outbox until stop is called, or an error ends it and calls onEnd.
func (h *Hub) Follow(name link.Name, from Cursor, box *outbox.Outbox, id int64, onEnd func()) (stop func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := &follower{box: box, id: id, cursor: from, onEnd: onEnd}
	f.topic = h.join(name, f)
	f.catchUp()
	return h.locked(f.stop)
}

func (f *follower) stop() {
	f.stopped = true
	f.topic.leave(f)
	if f.read != nil {
		f.topic.withdraw(f.cursor, f.read, f)
		f.read = nil
	}
}

// pauses reports whether the follower must wait for room, after which it catches up.
func (f *follower) pauses() bool {
	f.waiting = f.box.Crowded(f.resume)
	return f.waiting
}

func (f *follower) resume() { f.topic.hub.locked(f.catchUp)() }

// catchUp asks for the follower's next page, with all others at the same cursor.
func (f *follower) catchUp() {
	if f.stopped || f.pauses() {
		return
	}
	f.waiting, f.read = true, f.topic.ask(f.cursor, false, f)
}

func (f *follower) receive(p *Page) {
	f.waiting, f.read = false, nil
	if !f.pauses() && f.take(p) && f.cursor.ID.Less(p.Last) {
		f.catchUp()
	}
}

func (f *follower) hear(p *Page) {
	if !f.waiting && !f.pauses() {
		f.take(p)
	}
}

// take writes what a page has for the follower, and reports whether it fitted.
func (f *follower) take(p *Page) bool {
	if p.Err != nil {
		f.box.Write(p.Needs, func(out engine.Reply) { frame.Refuse(out, f.id, engine.Message(p.Err)) })
		f.stop()
		f.onEnd()
		return false
	}
	s := f.cursor.stepTo(p)
	if p.Epoch != 0 && s.from.Less(p.After) {
		f.catchUp()
		return false
	}
	f.box.Write(p.Needs, func(out engine.Reply) {
		if !f.answered {
			f.writeAnswer(out, p)
		}
		if p.Epoch != 0 {
			f.writePage(out, p, s)
		}
	})
	if f.answered = true; p.Epoch != 0 || f.cursor.Latest {
		f.cursor = p.past(s.from)
	}
	return true
}

// writeAnswer tells a follower of $ where it starts, so that it can resume before its first entry.
func (f *follower) writeAnswer(out engine.Reply, p *Page) {
	if !f.cursor.Latest {
		frame.Begin(out, "ok", f.id, 1)
		out.Null()
		return
	}
	frame.Begin(out, "ok", f.id, 3)
	out.Null()
	out.BulkString(p.Last.String())
	out.BulkString(position(p.Epoch))
}

func (f *follower) writePage(out engine.Reply, p *Page, s step) {
	if s.gap {
		frame.Begin(out, "gap", f.id, 1+int(engine.OneIf(s.reset)))
		if out.BulkString(p.firstAfterGap().String()); s.reset {
			out.Bool(true)
		}
	}
	entries := p.Entries
	for len(entries) > 0 && !s.from.Less(entries[0].ID) {
		entries = entries[1:]
	}
	hub := f.topic.hub
	if hub.epoch != p.Epoch {
		hub.epoch, hub.position = p.Epoch, position(p.Epoch)
	}
	for _, e := range entries {
		frame.Begin(out, "entry", f.id, 3)
		out.Bulk(e.ID.Append(hub.idText[:0]))
		frame.Texts(out, e.Fields)
		out.BulkString(hub.position)
	}
}

// firstAfterGap returns the oldest entry's ID or, if none is left, the lowest that the next can have.
func (p *Page) firstAfterGap() stream.ID {
	if p.First != (stream.ID{}) {
		return p.First
	}
	sequence, carry := bits.Add64(p.Last.Sequence, 1, 0)
	return stream.ID{Millis: p.Last.Millis + carry, Sequence: sequence}
}

// A relay passes a topic's tail on to an edge.
type relay struct {
	topic   *topic
	box     *outbox.Outbox
	id      int64
	waiting bool
	stopped bool
}

// Relay answers an edge's "tail". While the edge is slow it skips pages: its
// followers notice, and read what they lack.
func (h *Hub) Relay(name link.Name, box *outbox.Outbox, id int64) (stop func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := &relay{box: box, id: id}
	r.topic = h.join(name, r)
	r.showEnd()
	return h.locked(func() {
		r.stopped = true
		r.topic.leave(r)
	})
}

// showEnd sends a page that says where the stream ends.
func (r *relay) showEnd() {
	t := r.topic
	if r.waiting = false; !r.stopped {
		t.hub.sourceOf(t.name.Space).Read(t.name, Cursor{Latest: true}, func(p *Page) { t.hub.locked(func() { r.hear(p) })() })
	}
}

func (r *relay) hear(p *Page) {
	if r.waiting || r.stopped {
		return
	}
	if r.waiting = r.box.Crowded(r.topic.hub.locked(r.showEnd)); !r.waiting {
		writeAnswer(r.box, "more", r.id, p)
	}
}

// ReadFor answers an edge's "page".
func (h *Hub) ReadFor(name link.Name, from Cursor, box *outbox.Outbox, id int64) {
	h.sourceOf(name.Space).Read(name, from, func(p *Page) { writeAnswer(box, "ok", id, p) })
}

func writeAnswer(box *outbox.Outbox, name string, id int64, p *Page) {
	box.Write(p.Needs, func(out engine.Reply) {
		if errors.Is(p.Err, link.ErrElsewhere) {
			frame.Refuse(out, id, p.Err.Error())
			return
		}
		frame.Begin(out, name, id, 1)
		p.Write(out)
	})
}
