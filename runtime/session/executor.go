package session

import "github.com/brinkcache/brink/engine"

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
	// FollowAll is Follow for the commands of a MULTI.
	FollowAll(calls []engine.Call) Pending
	// EndBatch says that later commands may have arrived later than those so far.
	EndBatch()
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
func (s *Session) await(call *engine.Call, pending Pending) {
	spec := call.Spec
	if pending == nil {
		s.endReply(spec)
		return
	}
	s.unanswered = append(s.unanswered, unanswered{spec, pending})
	if spec.Flags&engine.Blocking != 0 {
		s.blocking.Store(blocked)
		s.noteWaiting(call)
	}
}

func (s *Session) endReply(spec *engine.Spec) {
	s.commands++
	s.out.size, s.out.earlier = 0, 0
	if s.in(mutedOnce | cachingChosen) {
		s.expireModes(spec)
	}
	s.options.Door.EndReply()
}

func (s *Session) follow(call *engine.Call) (taken bool) {
	last := s.unanswered[len(s.unanswered)-1]
	if call.Spec == nil || len(s.unanswered) >= maxUnanswered || last.spec.Flags&engine.Blocking != 0 || s.subscribesUpstream(last.spec) || s.isConfirmed(last.spec) {
		return false
	}
	if s.client.Permit(call) != nil { // Its refusal waits its turn.
		return false
	}
	var pending Pending
	if s.isPlain(call) {
		pending = s.executor.Follow(call)
	} else {
		pending = s.followMulti(call)
	}
	if pending != nil {
		s.await(call, pending)
	}
	return pending != nil
}

// The values of Session.blocking. Nothing follows a command that may block, so
// they concern the last unanswered one.
const (
	notBlocked uint32 = iota
	blocked
	unblockWithTimeout // by CLIENT UNBLOCK
	unblockWithError
	unblockDenied // by a change of rights
)

func (s *Session) collectAnswers() {
	for len(s.unanswered) > 0 {
		oldest, order := s.unanswered[0], s.blocking.Load()
		switch {
		case s.options.Full != nil && s.options.Full():
			s.attention.Store(true)
			return
		case oldest.pending.Answer(&s.out):
		case order <= blocked || !s.waitsForKey():
			return
		case oldest.pending.Cancel(&s.out):
		case order == unblockDenied:
			s.refuseWaiting()
		case order == unblockWithError:
			oldest.spec.AddFigures(engine.CommandFigures{Failed: 1})
			s.out.Error("UNBLOCKED client unblocked via CLIENT UNBLOCK")
		default:
			s.out.NullArray()
		}
		if s.waitsForKey() {
			s.standing.waiting.Store(nil)
			s.blocking.Store(notBlocked)
		}
		s.unanswered[0] = unanswered{}
		if len(s.unanswered) == 1 { // A worker that blocks again and again needs no new room.
			s.unanswered = s.unanswered[:0]
		} else {
			s.unanswered = s.unanswered[1:]
		}
		s.endReply(oldest.spec)
	}
}

// waitsForKey reports whether the oldest unanswered command is one that may block.
func (s *Session) waitsForKey() bool {
	return len(s.unanswered) > 0 && s.unanswered[0].spec.Flags&engine.Blocking != 0
}

// Answered reports whether every command taken so far has its reply.
func (s *Session) Answered() bool { return len(s.unanswered) == 0 }

// Owes reports whether replies are on their way that are worth waiting for
// before closing. That of a command that waits for a key is not.
func (s *Session) Owes() bool { return len(s.unanswered) > 0 && !s.waitsForKey() }
