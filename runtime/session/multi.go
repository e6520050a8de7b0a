package session

import (
	"slices"
	"strings"

	"github.com/brinkcache/brink/engine"
)

func transactionCommands() engine.Family {
	return engine.Family{Name: "transactions", Commands: []engine.Spec{
		{Name: "multi", Arity: 1, Flags: own | engine.Fast | engine.NoMulti, Run: handler((*Session).multi)},
		{Name: "exec", Arity: 1, Flags: own, Run: handler(nil)},
		{Name: "discard", Arity: 1, Flags: own | engine.Fast, Run: handler((*Session).discardCommand)},
		{Name: "watch", Usage: "key [key ...]", Arity: -2, Flags: engine.NoScript | engine.Fast | engine.NoMulti, Keys: engine.AllKeys, Run: watch},
		{Name: "unwatch", Arity: 1, Flags: own | engine.Fast, Run: handler((*Session).unwatch)},
	}}
}

// A queue holds the commands between MULTI and EXEC.
type queue struct {
	calls   []engine.Call
	size    int
	selects bool // so only EXEC can tell which space a write is for
	slow    bool // one may take long
	spoiled bool // one was refused, so none may run

	// The copies of the first calls' arguments, in memory that the next MULTI uses again.
	args  [][]byte
	bytes []byte
}

// keptQueue is the size up to which a queue's memory is used again.
const keptQueue = 4 << 10

func (q *queue) add(call *engine.Call) {
	q.calls = append(q.calls, *call) // with what Prefetch has found
	queued := &q.calls[len(q.calls)-1]
	if queued.Ticket = nil; q.size > keptQueue {
		queued.Args = engine.CloneArgs(call.Args)
		return
	}
	first := len(q.args)
	for _, arg := range call.Args {
		start := len(q.bytes)
		q.bytes = append(q.bytes, arg...)
		q.args = append(q.args, slices.Clip(q.bytes[start:]))
	}
	queued.Args = slices.Clip(q.args[first:])
}

// inherit takes over the memory of a queue whose calls have been answered.
func (q *queue) inherit(old *queue) {
	if old.size <= keptQueue {
		q.calls, q.args, q.bytes = old.calls[:0], old.args[:0], old.bytes[:0]
	}
}

// setTicket puts EXEC's ticket where an executor looks for it.
func (q *queue) setTicket(ticket *engine.Ticket) {
	if len(q.calls) > 0 {
		q.calls[0].Ticket = ticket
	}
}

// argsSize returns about how many bytes a copy of args occupies.
func argsSize(args [][]byte) (size int) {
	const overhead = 32
	for _, arg := range args {
		size += len(arg) + overhead
	}
	return size
}

func runsDuringMulti(spec *engine.Spec) bool {
	return spec.Name == "discard" || spec.Name == "quit" || spec.Name == "reset"
}

func (s *Session) enqueue(call *engine.Call) {
	s.queue.size += argsSize(call.Args)
	switch {
	case call.Spec.Flags&engine.NoMulti != 0:
		s.refuse(call.Spec, engine.Errorf("ERR Command '%s' not allowed inside a transaction", call.Spec.Name))
	case s.queue.size > s.hub.settings.Get().MaxQuery:
		s.refuse(call.Spec, engine.Error("ERR the transaction is larger than client-query-buffer-limit"))
	default:
		if err := s.client.Space().Refusal(); err != nil && call.Spec.Flags&engine.DenyOOM != 0 && !s.queue.selects {
			s.refuse(call.Spec, err)
			return
		}
		s.queue.selects = s.queue.selects || call.Spec.Name == "select"
		s.queue.slow = s.queue.slow || !isQuick(call.Spec) || s.queue.size > keptQueue
		s.queue.add(call)
		s.out.Status("QUEUED")
	}
}

func (s *Session) multi(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	s.set(queueing, true)
	return ok(out)
}

// exec is no handler, because a handler is already inside a transaction.
func (s *Session) exec(call *engine.Call) (pending Pending) {
	figures := engine.CommandFigures{Calls: 1}
	switch denial := s.queueDenial(); {
	case !s.in(queueing):
		figures.Failed++
		s.out.Error("ERR EXEC without MULTI")
	case s.queue.spoiled:
		figures.Failed++
		s.discard()
		s.out.Error("EXECABORT Transaction discarded because of previous errors.")
	case denial != nil:
		figures.Failed++
		s.discard()
		s.out.Error("EXECABORT Transaction discarded because of: " + denial.Error())
	default:
		s.queue.setTicket(call.Ticket)
		ran := s.queue
		s.leaveMulti()
		if pending = s.executor.RunAll(ran.calls, &s.out); pending == nil {
			s.queue.inherit(&ran)
		}
	}
	call.Spec.AddFigures(figures)
	s.hub.showMonitors(s.client, false, call.Spec, call.Args)
	return pending
}

func (s *Session) discardCommand(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	if !s.in(queueing) {
		return engine.Error("ERR DISCARD without MULTI")
	}
	s.discard()
	return ok(out)
}

func (s *Session) discard() {
	s.leaveMulti()
	s.executor.Unwatch()
}

func (s *Session) leaveMulti() {
	s.queue = queue{}
	s.set(queueing, false)
}

func watch(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	for _, key := range args[1:] {
		tx.Peek(key).Watch()
	}
	return ok(out)
}

func (s *Session) unwatch(tx *engine.Tx, _ [][]byte, out engine.Reply) error {
	if !tx.InMulti() { // EXEC has ended them already.
		s.executor.Unwatch()
	}
	return ok(out)
}

func trimCode(message string) string { return strings.TrimPrefix(message, "ERR ") }
