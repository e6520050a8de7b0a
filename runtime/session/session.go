// Package session is what a node knows of one client: its login, its MULTI, its
// subscriptions and its unanswered commands. It knows no protocol or socket.
//
// A [Door] brings a client in and drives its [Session] from one goroutine at a time:
//
//	for each batch of requests, and after each Wake:
//		Run the commands in order, until one is not taken
//		Flush, and only then send what has been written to Out
//
// A session never waits for a key or for another node. Its [Executor] answers
// such commands later, and wakes the door.
package session

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/engine"
)

// A Door carries a session's traffic. Wake and Gone may be called from any
// goroutine and must not wait. The rest are called during Run and Flush.
type Door interface {
	// EndReply says that the values written to Out since the last End answer
	// the oldest unanswered command. Most commands write one value. SUBSCRIBE
	// and its kin write one for each channel, and CLIENT REPLY OFF leaves none.
	EndReply()
	// EndPush says that the value written since the last End answers no command.
	EndPush()
	// SetProtocol switches Out to version 2 or 3, if it has versions.
	SetProtocol(version int)
	// Wake asks the door to offer again the command that was not taken, and to Flush.
	Wake()
	// Gone reports whether the client is known to have hung up.
	Gone() bool
}

// Options describe a new session.
type Options struct {
	Door Door
	// Out receives the values of all replies and pushes.
	Out engine.Reply
	// Remote and Local are the two ends of the connection, for CLIENT LIST.
	Remote, Local string
	// Authenticated says that the door has checked the client's token itself.
	Authenticated bool
	// Identity is then whose the token was.
	Identity engine.Identity
	// OnRights, if not nil, is called when the client's rights have changed: on any goroutine, also under locks.
	OnRights func()
	// InProcess times only a sample of the quickest commands, which cost less than reading the clock twice.
	InProcess bool
	// Expires subjects the session to the timeout setting.
	Expires bool
	// Full, if set, reports whether Out holds as much as it should. Answers are
	// then held back, and the door must Wake itself when it has room.
	Full func() bool
	// ForEdge says that it runs what an edge forwards. maxclients does not count it.
	ForEdge bool
	// Routed says that in a cluster its executor gets all commands, and takes them to their slots.
	Routed bool
	// MayLease says that the door gives leases for near caches.
	MayLease bool
	// OnRedirect, if not nil, gets what the Signpost says of a command, in place of Out.
	OnRedirect func(error)
	// Buffers, if not nil, is for CLIENT LIST and maxmemory-clients: see NoteBuffers. Any goroutine may call it.
	Buffers func() Buffers
}

// Buffers are what a door holds for one client, in bytes.
type Buffers struct{ Input, InputFree, Output int64 }

// A Session runs one client's commands in order. Its methods belong to the
// door's goroutine, except where they say otherwise.
type Session struct {
	hub      *Hub
	options  Options
	id       int64
	opened   time.Duration // on the hub's clock
	client   *engine.Client
	executor Executor
	out      output

	ctx    context.Context
	cancel context.CancelCauseFunc

	// attention says that another goroutine has left something: a push, an answer or an order.
	attention atomic.Bool
	ending    atomic.Bool
	holding   atomic.Bool // it is among the hub's holders
	blocking  atomic.Uint32
	detoured  atomic.Bool                            // a command waits for its slot
	lostSlots atomic.Pointer[func(engine.Slot) bool] // whose shard channels it must leave
	outbox    outbox
	needs     engine.Position // of the pushes written so far

	standing      standing
	modes         mode
	unanswered    []unanswered
	queue         queue
	subscriptions subscriptions
	cache         *nearCache // nil without CLIENT TRACKING
	labels        labels
	stopwatch     stopwatch
	commands      int64

	mu        sync.Mutex
	published status
}

// A mode is a state that a session can be in.
type mode uint16

const (
	stranger  mode = 1 << iota // has yet to log in
	queueing                   // between MULTI and EXEC
	listening                  // subscribed, in RESP2
	monitoring
	muted         // by CLIENT REPLY OFF
	mutedOnce     // by CLIENT REPLY SKIP
	cachingChosen // CLIENT CACHING applies to the next command or MULTI
	paused        // its next command waits for the end of a CLIENT PAUSE
	noEvict
	noTouch
	readsMirrors // by READONLY

	// In these, commands do not simply run.
	restricted = stranger | queueing | listening | monitoring
)

func (s *Session) in(m mode) bool { return s.modes&m != 0 }

func (s *Session) set(m mode, on bool) {
	if s.modes &^= m; on {
		s.modes |= m
	}
}

// Of returns the session whose command is running, or nil if the client is not a session's.
func Of(client *engine.Client) *Session {
	s, _ := client.Session.(*Session)
	return s
}

// ID returns the number by which CLIENT knows the session. Any goroutine may call it.
func (s *Session) ID() int64 { return s.id }

// Client returns the session's client of this node's engine, which holds its space.
func (s *Session) Client() *engine.Client { return s.client }

// Context is done once the session is killed or closed. Any goroutine may call it.
func (s *Session) Context() context.Context { return s.ctx }

// Resolve finds the row for a command, which must have a name. If the command
// is unknown or malformed, the call has no Spec and Run replies with the error.
func (s *Session) Resolve(args [][]byte) engine.Call {
	spec, err := s.hub.engine.Commands().Resolve(args)
	if err != nil {
		spec = nil
	}
	return engine.Call{Spec: spec, Args: args}
}

// AppendCall appends what Resolve returns. It is quicker, because a pipeline tends to repeat its command.
func (s *Session) AppendCall(calls []engine.Call, args [][]byte) []engine.Call {
	n := len(calls)
	calls = append(calls, engine.Call{})
	call := &calls[n]
	if call.Args = args; n > 0 && sameCommand(&calls[n-1], args) {
		call.Spec = calls[n-1].Spec
	} else {
		call.Spec = s.Resolve(args).Spec
	}
	return calls
}

func sameCommand(call *engine.Call, args [][]byte) bool {
	return call.Spec != nil && len(call.Args) == len(args) && len(call.Spec.Name) == len(args[0]) && bytes.Equal(call.Args[0], args[0])
}

// Run takes a command, and does not keep its arguments. The reply is written
// now or during a later Run or Flush, but always in order. If the command
// cannot start yet, Run returns false: offer it again after the next Wake.
func (s *Session) Run(call *engine.Call) (taken bool) {
	if s.attention.Load() && !s.attend() {
		return false
	}
	if p := s.hub.pause.Load(); p != nil && p.holds(s, call) {
		s.set(paused, true)
		return false
	}
	if len(s.unanswered) > 0 {
		return s.follow(call)
	}
	timed := !s.stopwatch.joins(call) && s.startTiming(call)
	if m := s.hub.engine.Monopoly(); m != nil && s.isRefusedFor(m, call.Spec) {
		s.refuse(call.Spec, m.Refusal)
		s.endReply(call.Spec)
	} else if s.client.Rights() != nil && s.denies(call) {
		s.endReply(call.Spec)
	} else if !s.isPlain(call) {
		s.await(call, s.runSpecial(call))
	} else if s.options.Routed || call.Spec.Flags&(engine.Blocking|engine.PubSub|engine.Shared) != 0 {
		s.await(call, s.executor.Run(call, &s.out))
	} else {
		s.client.Run(call, &s.out) // An owner's executor would only pass it on.
		if s.client.Straying() {
			s.await(call, s.Detour(&s.out, owner{s}.runOne, *call))
		} else {
			s.endReply(call.Spec)
		}
	}
	if timed || s.client.Lengthy {
		s.finishTiming(call, timed)
	}
	return true
}

// isPlain reports whether a command concerns the executor alone.
func (s *Session) isPlain(call *engine.Call) bool {
	return !s.in(restricted) && call.Spec != nil && call.Spec.Flags&engine.Local == 0
}

const errNoAuth engine.Error = "NOAUTH Authentication required."

func (s *Session) runSpecial(call *engine.Call) Pending {
	spec := call.Spec
	switch {
	case spec == nil:
		s.refuse(s.hub.engine.Commands().Resolve(call.Args))
	case s.in(stranger) && spec.Flags&engine.NoAuth == 0:
		s.refuse(spec, errNoAuth)
	case s.in(listening) && s.runListening(call):
	case s.in(monitoring) && spec.Flags&engine.Local == 0:
		s.refuse(spec, engine.Error("ERR a connection that runs MONITOR cannot use the keyspace until RESET"))
	case spec.Name == "exec":
		return s.exec(call)
	case s.in(queueing) && !runsDuringMulti(spec):
		s.enqueue(call)
	case s.isConfirmed(spec):
		return s.confirmTracking(call)
	case spec.Flags&engine.Local != 0 && !s.subscribesUpstream(spec):
		if spec.Flags&engine.Fast == 0 {
			s.client.PublishFigures() // INFO counts the commands before it.
		}
		return owner{s}.Run(call, &s.out)
	default:
		return s.executor.Run(call, &s.out)
	}
	return nil
}

// refuse answers a command that may not run. spec is nil if it is unknown.
func (s *Session) refuse(spec *engine.Spec, err error) {
	message := engine.Message(err)
	if spec != nil {
		spec.AddFigures(engine.CommandFigures{Rejected: 1})
	}
	if spec != nil && spec.Name == "exec" {
		s.discard()
		message = "EXECABORT Transaction discarded because of: " + trimCode(message)
	}
	s.queue.spoiled = s.in(queueing)
	s.out.Error(message)
}

// Flush writes the answers and pushes that have arrived, and then waits at the
// reply gate. Once it returns nil, all that has been written to Out may be
// sent. An error says why the session was killed: send nothing, and Close.
// But after engine.ErrUnknown, a door may send that in place of each reply and go on.
func (s *Session) Flush() error {
	if s.attention.Load() {
		s.attend()
	}
	s.executor.EndBatch()
	if !s.options.InProcess || s.stopwatch.changes > 0 {
		s.stopwatch.stop(s.hub)
		s.publish()
	}
	s.client.PublishFigures()
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	log := s.hub.engine.Log()
	if err := log.Await(s.ctx, s.needs); err != nil {
		s.Kill(err)
		return context.Cause(s.ctx)
	}
	if s.standing.needs.Load() != 0 {
		s.client.Need(engine.Position(s.standing.needs.Swap(0)))
	}
	err := log.Await(s.ctx, s.client.Needs())
	if fenced := s.client.PassFences(s.ctx); err == nil {
		return fenced
	}
	s.client.ForgetLoss()
	return err
}

// AnswersInTurn reports whether the session is alive, and all it writes is one value for each command.
func (s *Session) AnswersInTurn() bool {
	return s.ctx.Err() == nil && !s.in(queueing|monitoring|muted|mutedOnce) && s.cache == nil && !s.subscriptions.any()
}

// attend deals with what other goroutines have left, and reports whether the session takes more commands.
func (s *Session) attend() bool {
	s.attention.Store(false)
	s.leaveShardChannels()
	s.set(paused, s.in(paused) && s.hub.pause.Load() != nil)
	for more := true; more; {
		// An answer that arrived before a push is written before it: the push may invalidate it.
		pushes, owed := s.outbox.take(), len(s.unanswered)
		if s.standing.changed.Swap(false) {
			s.checkPushes()
		}
		s.collectAnswers()
		s.writePushes(pushes)
		// A near cache must get an answer together with the invalidations that came with it.
		more = s.cache != nil && len(s.unanswered) < owed
	}
	if s.ending.Load() {
		s.attention.Store(true)
		return false
	}
	return true
}

// Wake makes the session look at its pending answers. Any goroutine may call it, also under locks.
func (s *Session) Wake() {
	s.attention.Store(true)
	s.options.Door.Wake()
}

// End makes the session take no more commands. Any goroutine may call it.
func (s *Session) End() {
	s.ending.Store(true)
	s.Wake()
}

// Ending reports whether the session takes no more commands, as after QUIT.
// The door then sends the replies that it Owes, and closes.
func (s *Session) Ending() bool { return s.ending.Load() }

// Kill ends the session without sending what is owed. Any goroutine may call it, also under locks.
func (s *Session) Kill(cause error) {
	s.cancel(cause)
	s.End()
}

// Abort ends the session with a last error, for a door that cannot read the next request.
func (s *Session) Abort(err error) {
	s.mute(muted|mutedOnce, false)
	s.out.Error(engine.Message(err))
	s.options.Door.EndPush()
	s.End()
}

// Close frees all that the session holds. The door calls it once, at the end.
func (s *Session) Close() {
	s.Kill(context.Canceled)
	for _, u := range s.unanswered {
		u.pending.Cancel(engine.Discard)
	}
	s.closeStanding()
	s.stopPushes()
	s.executor.Close()
	s.client.Close()
	s.hub.remove(s)
}

func (s *Session) stopPushes() {
	s.unsubscribeAll()
	s.stopTracking()
	s.setMonitoring(false)
	s.outbox.take()
}
