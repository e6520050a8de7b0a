package router

import (
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
)

// RunsHere reports whether a node of a cluster should try commands on its own engine. What may wait
// for a key goes over a link even to the node itself, which then follows the slot if that leaves.
func (r *Router) RunsHere(calls []engine.Call, multi bool) bool {
	slot, crossed := r.slotOf(calls)
	switch {
	case multi && (r.watching || r.watchLost || needsKeyspace(calls)):
		return false
	case !multi && (spanOf(calls[0].Spec) > eachKey || calls[0].Spec.Flags&engine.Blocking != 0 && slot != link.Anywhere || calls[0].Spec.Name == "watch"):
		return false
	case slot == link.Anywhere:
		return r.keylessRunsHere(calls)
	}
	return !crossed && r.shared.engine.Mode(slot) == engine.Served
}

// keylessRunsHere leaves a script to a primary, and what has a ticket to the keeper of its receipt.
func (r *Router) keylessRunsHere(calls []engine.Call) bool {
	for _, call := range calls {
		if call.Ticket != nil || call.Spec.Flags&(engine.OwnLocks|engine.Local) == engine.OwnLocks && call.Spec.FindKeys != nil && !r.shared.upstream.Primary() {
			return false
		}
	}
	return true
}

// Keyless reports whether commands name no key.
func (r *Router) Keyless(calls []engine.Call) bool {
	slot, _ := r.slotOf(calls)
	return slot == link.Anywhere
}

// Busy reports whether some of the client's commands are on their way.
func (r *Router) Busy() bool { return r.inFlight > 0 }
