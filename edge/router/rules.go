package router

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinkcache/brink/edge/claim"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/quota"
	"github.com/brinkcache/brink/engine"
)

// ErrMixedSpaces refuses what would need two nodes in one transaction.
const ErrMixedSpaces engine.Error = "ERR a command or transaction cannot span a space that is local to this edge and one that it shares with its upstream"

// permits checks deferred reads again: the client's rights may have changed while they waited.
func (r *Router) permits(calls []engine.Call) bool {
	return r.client.Rights() == nil || !slices.ContainsFunc(calls, func(call engine.Call) bool { return r.client.Permit(&call) != nil })
}

// mayStay reports whether the edge may be able to answer a command itself.
func (r *Router) mayStay(call *engine.Call) bool {
	if !r.client.Space().Partial() || isKeyed(call) {
		return false
	}
	if readsCopies(call) {
		return true
	}
	name := call.Spec.Name
	return name == quota.Name || name == claim.Name || name == "eval_ro" || name == "evalsha_ro" || name == "fcall_ro"
}

// isKeyed reports whether a command is under an idempotency key, whose receipt only the owner has.
func isKeyed(call *engine.Call) bool { return call.Ticket != nil && call.Ticket.Digest != 0 }

// readCopies reports whether copies of the commands' keys are enough to answer them.
func (r *Router) readCopies(calls []engine.Call) bool {
	for i := range calls {
		if !readsCopies(&calls[i]) {
			return false
		}
	}
	return len(calls) > 0 && !isKeyed(&calls[0]) && r.client.Space().Partial()
}

func readsCopies(call *engine.Call) bool {
	spec := call.Spec
	if spec.Flags&(engine.ReadOnly|engine.OwnLocks) != engine.ReadOnly || spec.Keys.Step == 0 && spec.FindKeys == nil {
		return false
	}
	if spec.Locks != nil { // The patterns of SORT_RO lead to keys that it does not name.
		return spec.Name == "sort_ro" && !hasWord(call.Args[2:], "by") && !hasWord(call.Args[2:], "get")
	}
	if spec.Flags&engine.Fast != 0 && spec.Name != "touch" {
		return true
	}
	switch spec.Name {
	case "hscan", "sscan", "zscan": // A copy is scanned whole. Any other cursor is the owner's.
		return string(call.Args[2]) == "0"
	case "touch", "object|encoding", "object|freq", "object|idletime", "memory|usage": // These concern the owner's storage.
		return false
	case "xinfo|consumers": // A consumer's poll changes when it was seen, and invalidates no copy.
		return false
	case "xinfo|stream": // With FULL, it shows the same.
		return len(call.Args) == 3
	}
	return !waits(call)
}

// waits reports whether a command may wait for a key.
func waits(call *engine.Call) bool {
	if call.Spec.Flags&engine.Blocking == 0 {
		return false
	}
	return !strings.HasPrefix(call.Spec.Name, "xread") || hasWord(call.Args, "block")
}

func hasWord(args [][]byte, word string) bool {
	return slices.ContainsFunc(args, func(arg []byte) bool { return engine.Matches(arg, word) })
}

// reachesLocal reports whether commands name a space that the upstream does not
// share. FLUSHALL names none: it empties the upstream's.
func (r *Router) reachesLocal(calls []engine.Call) bool {
	for i := range calls {
		if namesSpaces(calls[i].Spec) && r.client.Space().Partial() && calls[i].Spec.Name != "flushall" && r.client.Reaches(calls[i:i+1], isLocal) {
			return true
		}
	}
	return false
}

// ReachesShared reports whether commands, run in a local space, would touch a shared one.
func (r *Router) ReachesShared(calls []engine.Call) bool {
	for i := range calls {
		if namesSpaces(calls[i].Spec) && r.client.Reaches(calls[i:i+1], (*engine.Space).Partial) {
			return true
		}
	}
	return false
}

func isLocal(space *engine.Space) bool { return !space.Partial() }

// namesSpaces leaves scripts out, which the engine stops when they reach for a partial space.
func namesSpaces(spec *engine.Spec) bool { return spec.Locks != nil && spec.Family != "scripting" }

func needsKeyspace(calls []engine.Call) bool {
	return slices.ContainsFunc(calls, func(call engine.Call) bool { return spanOf(call.Spec) == keyspace })
}

const errWideMulti engine.Error = "CROSSSLOT a transaction runs at one owner, so it cannot hold a command on the whole keyspace"

// checkMulti refuses a transaction that needs two owners, or would act on the upstream's session in place of the client's.
func (r *Router) checkMulti(calls []engine.Call) error {
	if r.shared.upstream.Table().Cluster() {
		if slot, _ := r.slotOf(calls); r.watching && slot != link.Anywhere && slot != r.watchSlot {
			return engine.ErrCrossSlot
		}
		if needsKeyspace(calls) {
			return errWideMulti
		}
	}
	for _, call := range calls {
		switch name := call.Spec.Name; {
		case call.Spec.Flags&engine.Local == 0, name == "ping", name == "echo", name == "time", name == "unwatch":
		default:
			return engine.Errorf("EXECABORT Transaction discarded because %s concerns this node, and the rest of it runs at the upstream",
				strings.ToUpper(strings.ReplaceAll(name, "|", " ")))
		}
	}
	return nil
}

// slotOf returns the slot of the commands' first key, or Anywhere, and whether another key has another.
func (r *Router) slotOf(calls []engine.Call) (slot engine.Slot, crossed bool) {
	if len(calls) == 1 && calls[0].Spec.NeedsOneKey() {
		return r.client.Locate(&calls[0]), false
	}
	slot = link.Anywhere
	for _, call := range calls {
		r.positions = call.Spec.KeyPositions(r.positions[:0], call.Args)
		for _, at := range r.positions {
			switch key := call.Args[at]; {
			case len(key) == 0 && call.Spec.Flags&engine.OwnLocks != 0: // A script's empty key is padding.
			case slot == link.Anywhere:
				slot = engine.SlotOf(key)
			case slot != engine.SlotOf(key):
				return slot, true
			}
		}
	}
	return slot, false
}

// explainCrossing names the remedy, because the clients of these doors know nothing of slots.
func explainCrossing(calls []engine.Call) string {
	var first []byte
	for _, call := range calls {
		for _, at := range call.Spec.KeyPositions(nil, call.Args) {
			if key := call.Args[at]; len(first) == 0 {
				first = key
			} else if len(key) > 0 && engine.SlotOf(key) != engine.SlotOf(first) {
				return fmt.Sprintf("%s: in a cluster, %s and %s need the same {tag} in their names", engine.ErrCrossSlot, engine.Quote(first), engine.Quote(key))
			}
		}
	}
	return string(engine.ErrCrossSlot)
}

// kindOf says whether a command can be sent again.
func kindOf(c *link.Command, slot engine.Slot) link.Kind {
	var flags engine.Flags
	repeatable := true
	for _, call := range c.Calls {
		flags, repeatable = flags|call.Spec.Flags, repeatable && harmless(call.Spec)
	}
	switch {
	case repeatable && (c.Ticket == nil || c.Ticket.Digest == 0):
		return link.Read
	case c.Ticket != nil:
		return link.Write
	case !c.Multi && (flags&engine.NoMulti != 0 || waits(&c.Calls[0])):
		return link.Once
	case slot == link.Anywhere && flags&(engine.Write|engine.OwnLocks) == 0: // A receipt would put PUBLISH and its like on the disk.
		return link.Once
	}
	return link.Write
}

// harmless reports whether a command may run twice. A second CLAIM at worst waits out the first's right.
func harmless(spec *engine.Spec) bool {
	if spec.Flags&(engine.ReadOnly|engine.Local|engine.Write) != 0 {
		return spec.Flags&(engine.ReadOnly|engine.Local) != 0
	}
	return slices.Contains([]string{"watch", "waitedges", "wait", "waitaof", claim.Name, "script|load", "script|exists", "script|show"}, spec.Name)
}
