package feed

import (
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/outbox"
	"github.com/brinkcache/brink/engine"
)

// A query is a command that someone watches.
type query struct {
	hub      *Hub
	identity string
	space    int
	slot     engine.Slot
	cancel   func()
	latest   *Result
	watchers map[*watcher]struct{}
}

type watcher struct {
	query *query
	box   *outbox.Outbox
	id    int64
	onEnd func()

	seen    *Result
	waiting bool // for room in its outbox
}

// Watchable reports whether a command's result depends only on the keys that it names.
func Watchable(call engine.Call) bool {
	spec := call.Spec
	return spec.Flags&(engine.ReadOnly|engine.Blocking|engine.OwnLocks) == engine.ReadOnly &&
		spec.Locks == nil && len(spec.KeyPositions(nil, call.Args)) > 0
}

// SlotOf returns the slot of the first key of a Watchable command.
func SlotOf(call engine.Call) engine.Slot {
	return engine.SlotOf(call.Args[call.Spec.KeyPositions(nil, call.Args)[0]])
}

// Watch answers a "watch" of a Watchable command, and goes on writing its
// results to the outbox until stop is called, or an error ends it and calls
// onEnd. A watcher whose outbox is crowded gets only the latest.
func (h *Hub) Watch(space int, call engine.Call, box *outbox.Outbox, id int64, onEnd func()) (stop func()) {
	identity := string(engine.Effects(nil).AppendKeyless(space, call.Spec.Name, call.Args[1:]...))
	h.mu.Lock()
	defer h.mu.Unlock()
	q := h.queries[identity]
	if q == nil {
		q = &query{hub: h, identity: identity, space: space, slot: SlotOf(call), watchers: map[*watcher]struct{}{}}
		h.queries[identity] = q
		call = engine.Call{Spec: call.Spec, Args: engine.CloneArgs(call.Args)}
		q.cancel = h.sourceOf(space).Watch(space, call, func(r *Result) { h.locked(func() { q.publish(r) })() })
	}
	w := &watcher{query: q, box: box, id: id, onEnd: onEnd}
	q.watchers[w] = struct{}{}
	w.update()
	return h.locked(w.stop)
}

// EndWatches ends the watches in the spaces and slots that match, with an error, and the waits on their mirrors.
func (h *Hub) EndWatches(match func(space int, slot engine.Slot) bool, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, q := range h.queries {
		if match(q.space, q.slot) {
			q.publish(&Result{Err: err})
		}
	}
	h.endAwaited(match)
}

func (q *query) publish(r *Result) {
	if r.Err == nil && q.latest != nil && r.Reply.Equal(&q.latest.Reply) {
		return
	}
	q.latest = r
	for w := range q.watchers {
		w.update()
	}
}

func (w *watcher) stop() {
	q := w.query
	if _, watching := q.watchers[w]; !watching {
		return
	}
	if delete(q.watchers, w); len(q.watchers) == 0 {
		q.cancel()
		delete(q.hub.queries, q.identity)
	}
}

func (w *watcher) resume() {
	w.query.hub.locked(func() {
		if _, watching := w.query.watchers[w]; watching {
			w.waiting = false
			w.update()
		}
	})()
}

func (w *watcher) update() {
	r := w.query.latest
	switch {
	case r == w.seen:
		return
	case r.Err != nil:
		w.box.Write(r.Needs, func(out engine.Reply) { frame.Refuse(out, w.id, engine.Message(r.Err)) })
		w.stop()
		w.onEnd()
		return
	}
	if w.waiting = w.waiting || w.box.Crowded(w.resume); w.waiting {
		return
	}
	w.box.Write(r.Needs, func(out engine.Reply) {
		name := "more"
		if w.box.Format() != frame.Exact {
			if name = "value"; w.seen == nil {
				frame.Begin(out, "ok", w.id, 1)
				out.Null()
			}
		}
		frame.Begin(out, name, w.id, 1)
		r.Reply.Play(out)
	})
	w.seen = r
}
