package engine

import (
	"context"
	"slices"
)

// A SlotMode says what a node does with a slot.
type SlotMode uint8

// The modes. Only in a Served slot do keys expire or get evicted: in the
// others that is another node's business, whose effects must still fit.
const (
	// Served slots are the node's own.
	Served SlotMode = iota
	// Mirrored slots follow a primary's. They can be read.
	Mirrored
	// Paused slots are the node's own, but commands must wait for them.
	Paused
	// Arriving slots are being filled by another node.
	Arriving
	// Elsewhere slots are another node's. Keys that are left in them are not shown.
	Elsewhere
)

// A Placement says which slots a node has. It is not changed once it is given to Place.
type Placement struct {
	Modes [Slots]SlotMode
	// Cluster keeps each command to one slot, and Mirrored slots to clients with ReadsMirrors.
	Cluster bool
	// Refusal, unless empty, answers every write.
	Refusal Error
	// Fence, unless nil, must be passed before a reply about a Served slot is sent.
	Fence Fence

	servesAny bool
	paused    int // some slot that is, or -1
}

// A Fence keeps a primary that may have been replaced from answering.
type Fence interface {
	// Pass returns nil if no other node has begun to serve the slots by now. It may wait to find out.
	Pass(ctx context.Context) error
}

// Set gives a mode to the slots from first up to end.
func (p *Placement) Set(first, end Slot, mode SlotMode) {
	for slot := first; slot < end; slot++ {
		p.Modes[slot] = mode
	}
}

// Place changes which slots the node has. With nil, it serves them all.
// Transactions that are running go on as they began: see Settle.
func (e *Engine) Place(p *Placement) {
	if p != nil {
		p.servesAny, p.paused = slices.Contains(p.Modes[:], Served), slices.Index(p.Modes[:], Paused)
	}
	e.placement.Store(p)
}

// Settle returns once the transactions that are now running on some slots have ended.
func (e *Engine) Settle(first, end Slot) {
	for i := range e.spaces {
		for shard := first.shard(); shard <= (end - 1).shard(); shard++ {
			e.spaces[i].shards[shard].awaitHolder()
		}
	}
}

// Mode returns what the node does with a slot. Under the slot's lock, the answer holds for the transaction.
func (e *Engine) Mode(slot Slot) SlotMode {
	if p := e.placement.Load(); p != nil {
		return p.Modes[slot]
	}
	return Served
}

// InCluster reports whether other nodes have some of the slots, or may come to.
func (e *Engine) InCluster() bool {
	p := e.placement.Load()
	return p != nil && p.Cluster
}

// servesNone reports whether no key may be expired or evicted.
func (e *Engine) servesNone() bool {
	p := e.placement.Load()
	return p != nil && !p.servesAny
}

// hidden reports whether commands on the whole keyspace pass over a slot.
func (e *Engine) hidden(slot Slot) bool { return e.Mode(slot) >= Arriving }

const (
	// ErrCrossSlot refuses, in a cluster, what names keys of two slots.
	ErrCrossSlot Error = "CROSSSLOT Keys in request don't hash to the same slot"
	// ErrReadOnly is the Refusal of a replica.
	ErrReadOnly Error = "READONLY You can't write against a read only replica."

	errNotServed   Error = "TRYAGAIN this node does not serve the key's slot now"
	errScriptStray Error = "ERR Script attempted to access a non local key in a cluster node: declare it in KEYS"
)

// A stray is a command that did not run, because the node does not serve its slot now.
type stray struct {
	slot Slot
	set  bool
}

// Straying reports whether the last Run or RunAll of a client with Detours wrote nothing,
// because the node does not serve its slot now. RunAll then keeps the watches.
func (c *Client) Straying() bool { return c.stray.set }

// TakeStray returns that slot. It must be called before the client runs anything else.
func (c *Client) TakeStray() Slot {
	c.stray.set = false
	return c.stray.slot
}

// enter checks, under their locks, that commands may run on the keys that they have named.
func (tx *Tx) enter(p *Placement, flags Flags) error {
	keys := tx.handles.all[:tx.handles.open]
	switch {
	case flags&OwnLocks != 0: // A script enters once it has its locks.
		return nil
	case len(keys) == 0 && flags&Write != 0 && !tx.held.empty():
		return tx.enterKeyspace(p)
	case len(keys) == 0:
		return nil
	}
	for _, k := range keys[1:] {
		if p.Cluster && k.slot != keys[0].slot {
			return ErrCrossSlot
		}
	}
	return tx.enterSlot(p, keys[0].slot, flags&Write != 0)
}

// enterKeyspace is for a write that names no key, and so reaches every slot that the node has.
func (tx *Tx) enterKeyspace(p *Placement) error {
	if p.paused >= 0 {
		return tx.strayTo(Slot(p.paused))
	}
	for slot := Slot(0); tx.client.Covers != nil && slot < Slots; slot++ {
		if tx.client.Covers(slot) != (p.Modes[slot] == Served) {
			return tx.strayTo(slot)
		}
	}
	return nil
}

func (tx *Tx) enterSlot(p *Placement, slot Slot, writes bool) error {
	switch c := tx.client; {
	case p.Modes[slot] == Served:
		if last := len(c.fences) - 1; p.Fence != nil && (last < 0 || c.fences[last] != p.Fence) {
			c.fences = append(c.fences, p.Fence)
		}
	case p.Modes[slot] != Mirrored || p.Cluster && (writes || !c.ReadsMirrors):
		return tx.strayTo(slot)
	default:
		tx.enterMirror()
	}
	return nil
}

// enterMirror lets what is due look gone for one transaction. Only the primary may remove it for good.
func (tx *Tx) enterMirror() {
	if tx.undo.savepoint == 0 {
		tx.mirroring, tx.unmirror = true, tx.Savepoint()
	}
}

// leaveMirror brings back what the transaction has expired. What it has queued for the commit, such as a WATCH, stays.
func (tx *Tx) leaveMirror() {
	tx.mirroring, tx.expired, tx.unmirror.actions = false, false, len(tx.onCommit)
	tx.Rollback(tx.unmirror)
}

func (tx *Tx) strayTo(slot Slot) error {
	tx.client.stray = stray{slot, tx.client.Detours && tx.serving == nil}
	return errNotServed
}

// EnterScope checks that the node serves the slots that Confine has locked. If not, it undoes Confine.
func (tx *Tx) EnterScope() (err error) {
	p := tx.engine.placement.Load()
	if p == nil {
		return nil
	}
	slots := tx.scope.slots
	switch {
	case len(slots) == 0 && p.Refusal == ErrReadOnly && tx.scope.extent != ScopeNode:
		tx.enterMirror() // At its first key it would be too late.
	case tx.multi:
	case tx.scope.extent == ScopeNode: // Not in a cluster, so all slots are alike.
		err = tx.enterSlot(p, 0, false)
	case slices.ContainsFunc(slots, func(slot Slot) bool { return p.Modes[slot] == Paused }):
		err = tx.strayTo(Slot(p.paused))
	case slices.ContainsFunc(slots, func(slot Slot) bool { return p.Modes[slot] != p.Modes[slots[0]] }):
		err = Errorf("%s, and no one node has them all", ErrCrossSlot)
	case len(slots) > 0:
		err = tx.enterSlot(p, slots[0], false)
	}
	if err != nil {
		tx.Unconfine()
	}
	return err
}

// enterTouched is EnterScope for a script that has declared no key, and now touches its first.
func (tx *Tx) enterTouched(slot Slot) error {
	p := tx.engine.placement.Load()
	if p == nil || tx.enterSlot(p, slot, false) == nil {
		return nil
	}
	tx.client.stray.set = false // It has begun to run.
	if p.Modes[slot] == Paused {
		return errNotServed
	}
	return errScriptStray
}

// mayExpire reports whether a key that is due can be removed, if only for the transaction.
func (k *Key) mayExpire() bool { return k.tx.mirroring || k.tx.engine.Mode(k.slot) == Served }

// PassFences is the last step of the reply gate: it returns nil if the node
// was still the primary of all slots that the client has used since the last call.
func (c *Client) PassFences(ctx context.Context) (err error) {
	for _, fence := range c.fences {
		if err == nil {
			err = fence.Pass(ctx)
		}
	}
	c.fences = c.fences[:0]
	return err
}

// Strayed reports whether the node no longer has the slot of the keys that the command waits for.
func (w *Waiter) Strayed() (slot Slot, strayed bool) {
	p := w.client.tx.engine.placement.Load()
	if p == nil || len(w.wait.Keys) == 0 {
		return 0, false
	}
	slot = SlotOf(w.wait.Keys[0])
	mode := p.Modes[slot]
	return slot, mode >= Arriving || mode == Mirrored && !w.mayReadMirror(p)
}

func (w *Waiter) mayReadMirror(p *Placement) bool {
	return w.call.Spec.Flags&Write == 0 && (!p.Cluster || w.readsMirrors)
}

// mayRun reports, under its locks, whether a waiting command may be tried again.
func (w *Waiter) mayRun() bool {
	p := w.client.tx.engine.placement.Load()
	if p == nil {
		return true
	}
	mode := p.Modes[SlotOf(w.wait.Keys[0])]
	return mode == Served || mode == Mirrored && w.mayReadMirror(p)
}
