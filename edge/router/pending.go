package router

import (
	"sync/atomic"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/quota"
	"github.com/brinkcache/brink/engine"
)

// A Pending is a command, or a MULTI, whose reply has yet to come.
type Pending struct {
	router   *Router
	calls    []engine.Call
	one      [1]engine.Call
	multi    bool
	argBytes int
	placement

	fetching atomic.Int32 // keys that a deferred read waits for

	forwarded bool
	id        int64
	arrival   chan struct{} // closed as arrived is set, for a command that may wait for a key
	arrived   atomic.Bool   // reply or err is set
	reply     engine.Tape
	err       error
}

func (r *Router) newPending(calls []engine.Call, multi bool) *Pending {
	p := &Pending{router: r, multi: multi, placement: placement{space: r.client.Space().Index(), version: r.version}}
	p.calls, p.identity = p.one[:0], r.client.Rights().Who()
	for _, call := range calls {
		p.calls = append(p.calls, engine.Call{Spec: call.Spec, Args: engine.CloneArgs(call.Args)})
		for _, arg := range call.Args {
			p.argBytes += len(arg)
		}
	}
	r.argBytes += p.argBytes
	r.one[0] = engine.Call{}
	return p
}

func (p *Pending) startsWatch() bool { return !p.multi && p.calls[0].Spec.Name == "watch" }

func (p *Pending) kind() link.Kind {
	for _, call := range p.calls {
		if call.Spec.Flags&(engine.ReadOnly|engine.Local) == 0 && call.Spec.Name != "watch" && call.Spec.Name != "waitedges" {
			return link.Write
		}
	}
	return link.Read
}

func (p *Pending) fetched() {
	if p.fetching.Add(-1) == 0 {
		p.router.wake()
	}
}

// Answer writes the reply and returns true, if it has come. All commands before it must have been answered.
func (p *Pending) Answer(out engine.Reply) bool {
	r := p.router
	if !p.forwarded {
		if p.fetching.Load() > 0 {
			return false
		}
		if r.permits(p.calls) && r.tryCopies(p.calls, p.multi, out) == engine.Held {
			r.countHit(&p.calls[0])
			r.deferred[0], r.deferred, r.argBytes = nil, r.deferred[1:], r.argBytes-p.argBytes
			return true
		}
		// To fetch again could go on for ever, if the key keeps changing. The
		// copies are for the reads to come.
		for _, name := range r.missed {
			r.shared.uplink.Fetch(name, func() {})
		}
		r.missed = nil
		r.forwardDeferred()
	}
	if !p.arrived.Load() {
		return false
	}
	r.replyBytes.Add(-int64(p.reply.Size()))
	_, refused := p.err.(refusal) //nolint:errorlint // It is never wrapped.
	r.landed(p, p.err != nil && (!refused || p.multi || p.startsWatch()))
	switch {
	case p.err == nil:
		p.reply.Play(out)
		p.afterReply()
	case frame.Unblocked(p.err.Error()):
		out.Error("TRYAGAIN the command took nothing: its wait was cut short at the upstream, as when the link breaks")
	default:
		out.Error(p.err.Error())
	}
	return true
}

// afterReply does the edge's own part in commands that the upstream has run.
func (p *Pending) afterReply() {
	r := p.router
	for i := range p.calls {
		switch call := &p.calls[i]; {
		case call.Spec.Name == quota.Name && !p.multi:
			r.rememberRefusal(p)
		case call.Spec.Name == "script|flush":
			r.runHere(call.Args)
		case r.OnForwarded != nil && !p.startsWatch():
			r.OnForwarded(call)
		}
	}
}

// Cancel gives the command up. With engine.Discard its client has gone, and a
// write that was sent still runs. Otherwise it waits for a key, and Cancel asks
// the upstream to end that. It then waits a round trip, because an element that
// was taken meanwhile must not be lost: if so it writes the reply and returns true.
func (p *Pending) Cancel(out engine.Reply) bool {
	r := p.router
	if !p.forwarded && out != engine.Discard {
		r.deferred, r.argBytes = r.deferred[1:], r.argBytes-p.argBytes
	}
	switch {
	case !p.forwarded:
		return false
	case out == engine.Discard || p.arrival == nil:
		r.shared.uplink.Cancel(p.id)
	case !r.shared.uplink.Withdraw(p.id):
		r.shared.uplink.Tell("unblock", p.lane)
		if <-p.arrival; p.err == nil || !frame.Unblocked(p.err.Error()) {
			return p.Answer(out)
		}
	}
	r.landed(p, true)
	return false
}

const errUnreadReplies engine.Error = "UNKNOWN the reply was dropped, because the client has left too many unread"

// A refusal is an error reply from the upstream, as opposed to a failure of the link.
type refusal struct{ error }

// A request is a Pending as its link sees it.
type request Pending

func (q *request) Ask(out engine.Reply, id int64) {
	if !q.multi {
		q.write(out, id, q.calls[0].Args)
		return
	}
	q.write(out, frame.Unheard, [][]byte{[]byte("multi")})
	for _, call := range q.calls {
		q.write(out, frame.Unheard, call.Args)
	}
	q.write(out, id, [][]byte{[]byte("exec")})
}

func (q *request) Answer(f *frame.Frame) {
	if q.router.replyBytes.Load() > MaxReplyBytes {
		q.router.OnOverflow(errUnreadReplies)
		q.Fail(errUnreadReplies)
		return
	}
	f.Play(&q.reply)
	q.router.replyBytes.Add(int64(q.reply.Size()))
	if f.Err() != nil {
		q.err = engine.Errorf("UNKNOWN the command may or may not have been applied: its reply is malformed: %v", f.Err())
	}
	q.arrive()
}

func (q *request) Refuse(err error) { q.Fail(refusal{err}) }

func (q *request) Fail(err error) {
	q.err = err
	q.arrive()
}

func (q *request) arrive() {
	q.arrived.Store(true)
	if q.arrival != nil {
		close(q.arrival)
	}
	q.router.wake()
}
