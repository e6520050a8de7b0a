package session

import (
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/engine"
)

// Owner returns the executor that runs all of a session's commands on this node's engine.
func Owner(s *Session) Executor { return owner{s} }

type owner struct{ session *Session }

func (o owner) Run(call *engine.Call, out engine.Reply) Pending {
	if waiter := o.session.client.Run(call, out); waiter != nil {
		return o.session.waitFor(waiter)
	}
	if o.session.client.Straying() {
		return o.session.Detour(out, o.runOne, *call)
	}
	return nil
}

func (o owner) runOne(calls []engine.Call, out engine.Reply) Pending { return o.Run(&calls[0], out) }

func (o owner) RunAll(calls []engine.Call, out engine.Reply) Pending {
	if o.session.client.RunAll(calls, out); !o.session.client.Straying() {
		return nil
	}
	pending := o.session.Detour(out, o.RunAll, calls...)
	if pending == nil {
		o.Unwatch() // A redirect has left them.
	}
	return pending
}

func (o owner) Follow(*engine.Call) Pending     { return nil }
func (o owner) Unwatch()                        { o.session.client.Unwatch() }
func (o owner) FollowAll([]engine.Call) Pending { return nil }
func (o owner) EndBatch()                       {}
func (o owner) Close()                          {}

// A keyWait is the Pending of a command that waits for a key of this node.
type keyWait struct {
	session  *Session
	waiter   *engine.Waiter
	timer    *time.Timer // nil without a timeout
	stop     func()      // nil without an Until
	timedOut atomic.Bool
}

func (s *Session) waitFor(waiter *engine.Waiter) Pending {
	w := &keyWait{session: s, waiter: waiter}
	timeOut := func() {
		w.timedOut.Store(true)
		s.Wake()
	}
	if timeout := waiter.Timeout(); timeout > 0 {
		w.timer = time.AfterFunc(timeout, timeOut)
	}
	if until := waiter.Until(); until != nil {
		w.stop = until(timeOut)
	}
	return w
}

func (w *keyWait) Answer(out engine.Reply) bool {
	var redirect error
	w.waiter.Resume()
	if slot, strayed := w.waiter.Strayed(); strayed {
		redirect = w.session.hub.Signpost(slot)
	}
	switch {
	case !w.waiter.Served() && !w.timedOut.Load() && redirect == nil:
		return false
	case w.Cancel(out):
	case redirect != nil:
		w.session.Redirect(out, redirect)
	default:
		w.waiter.TimeOut(out)
	}
	return true
}

func (w *keyWait) Cancel(out engine.Reply) bool {
	if w.timer != nil {
		w.timer.Stop()
	}
	if w.stop != nil {
		w.stop()
	}
	return w.waiter.Finish(out)
}

// A sleeper is a session as engine.Sleeper.
type sleeper struct{ session *Session }

func (z sleeper) Gone() bool {
	s := z.session
	return s.blocking.Load() > blocked || s.Ending() || s.options.Door.Gone()
}

func (z sleeper) Wake() {
	z.session.blocking.CompareAndSwap(blocked, notBlocked)
	z.session.Wake()
}
