package feed

import (
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
)

// Remote is the Source for the spaces that an edge shares with its upstream.
type Remote struct{ Uplink *link.Uplink }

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

func (r Remote) stand(q *question) (cancel func()) {
	id := r.Uplink.Ask(link.Standing, q)
	return func() { r.Uplink.Cancel(id) }
}

func (r Remote) pages(deliver func(*Page), ask func(engine.Reply, int64)) (cancel func()) {
	return r.stand(&question{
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
	return r.pages(deliver, func(out engine.Reply, id int64) {
		frame.Begin(out, "page", id, 3)
		name.Write(out)
		from.Write(out)
	})
}

// Tail implements Source.
func (r Remote) Tail(name link.Name, deliver func(*Page)) (cancel func()) {
	return r.pages(deliver, func(out engine.Reply, id int64) {
		frame.Begin(out, "tail", id, 2)
		name.Write(out)
	})
}

// Watch implements Source. The owner runs the command, so keys of any size can be watched.
func (r Remote) Watch(space int, call engine.Call, deliver func(*Result)) (cancel func()) {
	return r.stand(&question{
		ask: func(out engine.Reply, id int64) {
			frame.Begin(out, "watch", id, 2)
			out.Int(int64(space))
			frame.Texts(out, call.Args)
		},
		answer: func(f *frame.Frame) {
			result := &Result{}
			if f.Play(&result.Reply); f.Err() == nil {
				deliver(result)
			}
		},
		fail: func(err error) { deliver(&Result{Err: err}) },
	})
}
