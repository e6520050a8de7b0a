package session

import (
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/engine"
)

// An Executor runs one session's commands, but for those flagged engine.Local.
// An owner's runs them on its engine. An edge's forwards some.
//
// Its methods run on the session's goroutine and must not keep their arguments.
// They find the current space in Session.Client.
type Executor interface {
	// Run starts a command when all before it have been answered. It either
	// writes the reply to out and returns nil, or writes nothing.
	Run(call *engine.Call, out engine.Reply) Pending
	// RunAll is Run for the commands of a MULTI, Local ones included. It ends the watches.
	RunAll(calls []engine.Call, out engine.Reply) Pending
	// Follow starts a command behind unanswered ones, so that they share a
	// round trip. It returns nil to be given the command by Run, after them.
	Follow(call *engine.Call) Pending
	// Unwatch ends the watches that WATCH has started.
	Unwatch()
	// Close is called when the session ends, after Cancel on all that is pending.
	Close()
}

// A Pending is a reply that has yet to come. When it does, its executor calls
// Session.Wake. Its methods run on the session's goroutine.
type Pending interface {
	// Answer writes the reply and returns true, if it has come.
	Answer(out engine.Reply) bool
	// Cancel gives the command up, for CLIENT UNBLOCK or because the client has
	// gone. If it has run nonetheless, Cancel writes the reply and returns true.
	Cancel(out engine.Reply) bool
}

// maxUnanswered bounds one session's commands in flight. At a round trip of
// 50 ms it allows 160,000 a second.
const maxUnanswered = 8192

type unanswered struct {
	spec    *engine.Spec
	pending Pending
}

// await finishes a command's reply, or with a Pending leaves that for later.
func (s *Session) await(spec *engine.Spec, pending Pending) {
	if pending == nil {
		s.options.Door.EndReply()
		return
	}
	s.unanswered = append(s.unanswered, unanswered{spec, pending})
}

func (s *Session) follow(call *engine.Call) (taken bool) {
	last := s.unanswered[len(s.unanswered)-1]
	if !s.isPlain(call) || len(s.unanswered) >= maxUnanswered || last.spec.Flags&engine.Blocking != 0 {
		return false
	}
	pending := s.executor.Follow(call)
	if pending != nil {
		s.await(call.Spec, pending)
	}
	return pending != nil
}

// The orders of CLIENT UNBLOCK.
const (
	unblockWithTimeout = 1 + iota
	unblockWithError
)

func (s *Session) collectAnswers() {
	order := s.unblock.Swap(0)
	for len(s.unanswered) > 0 {
		switch pending := s.unanswered[0].pending; {
		case pending.Answer(&s.out):
		case order == 0 || !s.blocked():
			return
		case pending.Cancel(&s.out):
		case order == unblockWithError:
			s.unanswered[0].spec.AddFigures(engine.CommandFigures{Failed: 1})
			s.out.Error("UNBLOCKED client unblocked via CLIENT UNBLOCK")
		default:
			s.out.NullArray()
		}
		s.unanswered[0] = unanswered{}
		s.unanswered = s.unanswered[1:]
		s.options.Door.EndReply()
	}
}

// blocked reports whether the oldest unanswered command waits for a key.
func (s *Session) blocked() bool {
	return len(s.unanswered) > 0 && s.unanswered[0].spec.Flags&engine.Blocking != 0
}

// Answered reports whether every command taken so far has its reply.
func (s *Session) Answered() bool { return len(s.unanswered) == 0 }

// Owes reports whether replies are on their way that are worth waiting for
// before closing. That of a command that waits for a key is not.
func (s *Session) Owes() bool { return len(s.unanswered) > 0 && !s.blocked() }

// Owner returns the executor that runs all of a session's commands on this node's engine.
func Owner(s *Session) Executor { return owner{s} }

type owner struct{ session *Session }

func (o owner) Run(call *engine.Call, out engine.Reply) Pending {
	if waiter := o.session.client.Run(call, out); waiter != nil {
		return o.session.waitFor(waiter)
	}
	return nil
}

func (o owner) RunAll(calls []engine.Call, out engine.Reply) Pending {
	o.session.client.RunAll(calls, out)
	return nil
}

func (o owner) Follow(*engine.Call) Pending { return nil }
func (o owner) Unwatch()                    { o.session.client.Unwatch() }
func (o owner) Close()                      {}

// A keyWait is the Pending of a command that waits for a key of this node.
type keyWait struct {
	waiter   *engine.Waiter
	timer    *time.Timer // nil without a timeout
	timedOut atomic.Bool
}

func (s *Session) waitFor(waiter *engine.Waiter) Pending {
	w := &keyWait{waiter: waiter}
	if timeout := waiter.Timeout(); timeout > 0 {
		w.timer = time.AfterFunc(timeout, func() {
			w.timedOut.Store(true)
			s.Wake()
		})
	}
	return w
}

func (w *keyWait) Answer(out engine.Reply) bool {
	select {
	case <-w.waiter.Served():
	default:
		if !w.timedOut.Load() {
			return false
		}
	}
	if !w.Cancel(out) {
		out.NullArray()
	}
	return true
}

func (w *keyWait) Cancel(out engine.Reply) bool {
	if w.timer != nil {
		w.timer.Stop()
	}
	return w.waiter.Finish(out)
}
