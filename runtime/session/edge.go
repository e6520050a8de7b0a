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
// nonetheless: at an edge, a subscription is confirmed once the owner has it.
func (s *Session) subscribesUpstream(spec *engine.Spec) bool {
	if !s.hub.Edge || spec.Flags&engine.PubSub == 0 {
		return false
	}
	_, starts := Subscribes(spec)
	return starts
}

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
