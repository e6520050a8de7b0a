package feed

import (
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
)

// Remote is the Source for keys that other nodes own.
type Remote struct{ Upstream *link.Upstream }

// A question is a standing request.
type question struct {
	ask    func(out engine.Reply, id int64)
	answer func(*frame.Frame)
	fail   func(error)
}

func (q *question) Ask(out engine.Reply, id int64) { q.ask(out, id) }
func (q *question) Answer(f *frame.Frame)          { q.answer(f) }
func (q *question) Refuse(err error)               { q.fail(err) }
func (q *question) Fail(err error)                 { q.fail(err) }

func (r Remote) stand(kind link.Kind, slot engine.Slot, q *question) (cancel func()) {
	asked := r.Upstream.Ask(kind, slot, q)
	return func() { r.Upstream.Cancel(asked) }
}

func (r Remote) pages(name link.Name, deliver func(*Page), ask func(engine.Reply, int64)) (cancel func()) {
	return r.stand(link.Standing, name.Slot(), &question{
		ask: ask,
		answer: func(f *frame.Frame) {
			if p := decodePage(f); f.Err() == nil {
				deliver(p)
			}
		},
		fail: func(err error) { deliver(&Page{Err: err}) },
	})
}

// Read implements Source.
func (r Remote) Read(name link.Name, from Cursor, deliver func(*Page)) (cancel func()) {
	return r.pages(name, deliver, func(out engine.Reply, id int64) {
		frame.Begin(out, "page", id, 3)
		name.Write(out)
		from.Write(out)
	})
}

// Tail implements Source.
func (r Remote) Tail(name link.Name, deliver func(*Page)) (cancel func()) {
	return r.pages(name, deliver, func(out engine.Reply, id int64) {
		frame.Begin(out, "tail", id, 2)
		name.Write(out)
	})
}

// Watch implements Source. The owner runs the command, so keys of any size can be watched.
func (r Remote) Watch(space int, call engine.Call, deliver func(*Result)) (cancel func()) {
	slot := SlotOf(call)
	return r.stand(link.Live, slot, &question{
		ask: func(out engine.Reply, id int64) {
			frame.Begin(out, "watch", id, 2)
			out.Int(int64(space))
			frame.Texts(out, call.Args)
		},
		answer: func(f *frame.Frame) {
			result := &Result{Err: r.Upstream.Stale(slot)} // No lapse would end a watch that began without a lease.
			if f.Play(&result.Reply); f.Err() == nil {
				deliver(result)
			}
		},
		fail: func(err error) { deliver(&Result{Err: err}) },
	})
}
