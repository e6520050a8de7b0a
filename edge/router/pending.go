package router

import (
	"slices"
	"sync/atomic"

	"github.com/brinkcache/brink/edge/claim"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/quota"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/spare"
)

// A Pending is a command, or a MULTI, whose reply has yet to come.
type Pending struct {
	request
	one      [1]engine.Call
	argBytes int
	// The arguments are kept in these.
	words [][]byte
	text  []byte

	fetching           atomic.Int32 // keys that a deferred read waits for
	fetches, forwarded bool
	gather             *gather // if it runs in parts
}

func (r *Router) newPending(calls []engine.Call, multi bool) *Pending {
	p, _ := r.shared.spare.Get().(*Pending)
	if p == nil {
		p = new(Pending)
	}
	p.router, p.Multi, p.Space, p.Version = r, multi, r.client.Space().Index(), r.version
	p.Calls, p.Identity = p.one[:0], r.client.Rights().Who()
	for _, call := range calls {
		for _, arg := range call.Args {
			p.argBytes += len(arg)
		}
	}
	p.text = spare.Grow(p.text, p.argBytes+1) // So that no argument is nil.
	for _, call := range calls {
		first := len(p.words)
		p.words = slices.Grow(p.words, len(call.Args))
		for _, arg := range call.Args {
			p.text = append(p.text, arg...)
			p.words = append(p.words, slices.Clip(p.text[len(p.text)-len(arg):]))
		}
		p.Calls = append(p.Calls, engine.Call{Spec: call.Spec, Args: slices.Clip(p.words[first:])})
	}
	if len(calls) > 0 {
		p.Ticket, p.Watches = calls[0].Ticket, !multi && calls[0].Spec.Name == "watch"
	}
	r.argBytes += p.argBytes
	r.one[0] = engine.Call{}
	return p
}

// spareBytes bounds what a Pending may hold to be used again.
const spareBytes = 1 << 10

// recycle keeps an answered Pending, if nothing else refers to it. Thousands are in
// flight on a long link, and the collector would spend more on their garbage than the link does on them.
func (p *Pending) recycle() {
	if p.fetches || p.gather != nil || p.arrival != nil {
		return
	}
	if p.argBytes+p.reply.Size()+len(p.words) > spareBytes {
		spare.Give(p.text)
		p.reply.Release()
		p.text, p.words = nil, nil
	}
	pendings := &p.router.shared.spare
	clear(p.words)
	p.reply.Reset()
	*p = Pending{request: request{reply: p.reply}, words: p.words[:0], text: p.text[:0]}
	pendings.Put(p)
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
		if r.permits(p.Calls) && r.tryCopies(p.Calls, p.Multi, out) == engine.Held {
			r.countHit(&p.Calls[0])
			r.deferred[0], r.deferred, r.argBytes = nil, r.deferred[1:], r.argBytes-p.argBytes
			return true
		}
		// To fetch again could go on for ever, if the key keeps changing. The
		// copies are for the reads to come.
		for _, name := range r.missed {
			r.shared.upstream.Fetch(name, func() {})
		}
		r.missed = nil
		r.forwardDeferred()
	}
	if p.gather != nil && !p.gather.finish() || !p.arrived.Load() {
		return false
	}
	r.replyBytes.Add(-int64(p.reply.Size()))
	_, refused := p.err.(refusal) //nolint:errorlint // It is never wrapped.
	r.landed(p, p.err != nil && (!refused || p.Multi || p.Watches))
	switch {
	case p.err == nil:
		p.reply.Play(out)
		p.afterReply()
		p.recycle()
	case frame.Unblocked(p.err.Error()):
		out.Error("TRYAGAIN the command took nothing: its wait was cut short at the upstream, as when the link breaks")
	case p.Crossed && p.err.Error() == string(engine.ErrCrossSlot):
		out.Error(explainCrossing(p.Calls))
	default:
		out.Error(p.err.Error())
	}
	return true
}

// afterReply does the edge's own part in commands that the upstream has run.
func (p *Pending) afterReply() {
	r := p.router
	for i := range p.Calls {
		call := &p.Calls[i]
		switch r.voidTokens(p.Space, call); {
		case call.Spec.Name == quota.Name && !p.Multi:
			r.rememberRefusal(p)
		case call.Spec.Name == "script|flush":
			r.runHere(call.Args)
		case r.OnForwarded != nil && !p.Watches:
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
	case p.gather != nil:
		if p.gather.cancel(); p.Calls[0].Spec.Name == "waitedges" { // A null could be taken for success.
			r.landed(p, true)
			out.Error(string(ErrEdgesTimedOut))
			return true
		}
	case out == engine.Discard || p.arrival == nil:
		r.shared.upstream.Cancel(p.asked)
	case !r.shared.upstream.Unblock(p.asked):
		if <-p.arrival; p.err == nil || !frame.Unblocked(p.err.Error()) {
			return p.Answer(out)
		}
	}
	r.landed(p, true)
	return false
}

// ErrEdgesTimedOut answers a WAITEDGES that is given up.
const ErrEdgesTimedOut engine.Error = "ERR WAITEDGES timed out: an edge may still serve an older value"

const errUnreadReplies engine.Error = "UNKNOWN the reply was dropped, because the client has left too many unread"

// A refusal is an error reply from the upstream, as opposed to a failure of the link.
type refusal struct{ error }

// A request is a client's command, or a part of one, as its link sees it.
type request struct {
	link.Command
	router  *Router
	asked   *link.Asked
	arrival chan struct{} // closed as arrived is set, for a command that may wait for a key
	arrived atomic.Bool   // reply or err is set
	reply   engine.Tape
	err     error
}

func (q *request) send(slot engine.Slot) {
	kind, r := kindOf(&q.Command, slot), q.router
	if slot == link.Anywhere && q.Ticket != nil {
		slot = engine.SlotOf([]byte(q.Ticket.Session))
	}
	// A read that is given up loses nothing, and a right that CLAIM got meanwhile expires.
	if !q.Multi && q.Calls[0].Spec.Flags&(engine.Blocking|engine.ReadOnly) == engine.Blocking && q.Calls[0].Spec.Name != claim.Name {
		q.arrival = make(chan struct{})
	}
	q.asked = r.shared.upstream.Run(kind, slot, r.lane, &q.Command, (*answerer)(q))
}

// An answerer is a request, with the methods that only its link calls.
type answerer request

func (q *answerer) Answer(f *frame.Frame) {
	if q.router.replyBytes.Load() > MaxReplyBytes {
		q.router.OnOverflow(errUnreadReplies)
		q.Fail(errUnreadReplies)
		return
	}
	q.reply.Expect(f.Size())
	f.Play(&q.reply)
	q.router.replyBytes.Add(int64(q.reply.Size()))
	if f.Err() != nil {
		q.err = engine.Errorf("UNKNOWN the command may or may not have been applied: its reply is malformed: %v", f.Err())
	}
	q.arrive()
}

func (q *answerer) Refuse(err error) { q.Fail(refusal{err}) }

func (q *answerer) Fail(err error) {
	q.err = err
	q.arrive()
}

func (q *answerer) arrive() {
	arrival, wake := q.arrival, q.router.wake // Once it has arrived, it may be recycled.
	if q.arrived.Store(true); arrival != nil {
		close(arrival)
	}
	wake()
}
