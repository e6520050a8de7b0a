package session

import (
	"errors"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/pubsub"
)

// This file has what the WebSocket door and an edge's executor need of sessions.

// Permit returns why the client may not now have a command run on its behalf, if it may not.
func (s *Session) Permit(call *engine.Call) error {
	if s.in(queueing) {
		return errors.New("this is not allowed inside a transaction")
	}
	if denial := s.client.Permit(call); denial != nil {
		s.logDenial(denial, "toplevel")
		return denial
	}
	return nil
}

// ForEdge reports whether the session runs what another node forwards.
func (s *Session) ForEdge() bool { return s.options.ForEdge }

// Routed reports whether the session's client must never see a redirect.
func (s *Session) Routed() bool { return s.options.Routed }

// Unblock ends the wait for a key, if there is one, as CLIENT UNBLOCK with ERROR does.
func (s *Session) Unblock() {
	if s.blocking.CompareAndSwap(blocked, unblockWithError) {
		s.Wake()
	}
}

// Subscribes returns the kind of subscription that a command starts, if it starts any.
func Subscribes(spec *engine.Spec) (kind pubsub.Kind, starts bool) {
	switch spec.Name {
	case "subscribe":
		return pubsub.Channel, true
	case "psubscribe":
		return pubsub.Pattern, true
	case "ssubscribe":
		return pubsub.Shard, true
	}
	return 0, false
}

// subscribesUpstream reports whether a Local command goes to the executor
// nonetheless: a subscription is confirmed once the other nodes have it.
func (s *Session) subscribesUpstream(spec *engine.Spec) bool {
	if !s.hub.Edge && !s.hub.Member || spec.Flags&engine.PubSub == 0 {
		return false
	}
	_, starts := Subscribes(spec)
	return starts
}

// followMulti takes a step of a transaction behind unanswered commands, so that
// pipelined transactions share a round trip. It returns nil if the step must wait.
func (s *Session) followMulti(call *engine.Call) Pending {
	spec := call.Spec
	switch {
	case s.in(restricted&^queueing|muted|mutedOnce|cachingChosen) || spec.Flags&(engine.Blocking|engine.PubSub) != 0:
	case !s.in(queueing) && spec.Name == "multi", s.in(queueing) && spec.Name != "exec" && !runsDuringMulti(spec):
		reply := new(answered)
		s.out.Reply = &reply.Tape
		s.runSpecial(call)
		s.out.Reply = s.options.Out
		return reply
	case s.in(queueing) && spec.Name == "exec" && !s.queue.spoiled && s.queueDenial() == nil:
		s.queue.setTicket(call.Ticket)
		pending := s.executor.FollowAll(s.queue.calls)
		if pending != nil {
			s.leaveMulti()
			spec.AddFigures(engine.CommandFigures{Calls: 1})
			s.hub.showMonitors(s.client, false, spec, call.Args)
		}
		return pending
	}
	return nil
}

// answered is a reply that waits only for its turn.
type answered struct{ engine.Tape }

func (a *answered) Answer(out engine.Reply) bool {
	a.Play(out)
	return true
}

func (a *answered) Cancel(out engine.Reply) bool { return a.Answer(out) }

// ReadElsewhere says that a command has read its keys on another node, where
// changes to them are not tracked. A client that would cache them is told not to.
func (s *Session) ReadElsewhere(call *engine.Call) {
	if s.cache == nil || call.Spec.Flags&engine.Write != 0 || !s.cachesReads() {
		return
	}
	var keys [][]byte
	for _, i := range call.Spec.KeyPositions(nil, call.Args) {
		keys = append(keys, call.Args[i])
	}
	if keys != nil {
		s.cache.invalidate(engine.CloneArgs(keys), 0)
	}
}

// InvalidateAll tells every client that tracks keys to drop them all.
func (h *Hub) InvalidateAll() { h.tracking.InvalidateAll(0) }

var errLostMessages = errors.New("messages for it may have been lost with the link to the upstream")

// DropSubscribers disconnects the subscribers in the spaces that match. That is
// how a Redis client learns that it may have missed messages.
func (h *Hub) DropSubscribers(match func(space int) bool) {
	for _, s := range h.all() {
		if seen := s.observe(); seen.subscriptions != [pubsub.Kinds]int{} && match(seen.space) {
			s.Kill(errLostMessages)
		}
	}
}
