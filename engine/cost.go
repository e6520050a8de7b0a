package engine

import (
	"math"

	"github.com/brinkcache/brink/engine/internal/slab"
)

// A script can run any number of commands before its commit, and nothing is
// evicted or sent until then. This file tells it what they have cost.

// Overhead returns the memory that the transaction holds until it ends, and
// what its writes have taken beyond the room in their budget.
func (tx *Tx) Overhead() int {
	u := &tx.undo
	bytes := u.retained + len(tx.effects) + (len(u.steps)+tx.handles.open+len(tx.onCommit))*stepBytes
	if u.grown > maxBatch {
		room := max(tx.advance.charged-tx.space.budget.excess(0), 0)
		bytes += int(max(int64(u.grown)-room, 0))
	}
	return bytes
}

// Retain adds to Overhead the bytes that an action for the commit keeps alive.
func (tx *Tx) Retain(bytes int) {
	if tx.undo.savepoint != 0 {
		tx.undo.retained += bytes
	}
}

// noteAllocated counts an entry in, and the one that it replaces out. A large
// one stays counted, because an undo step may keep it alive.
func (u *undoLog) noteAllocated(taken, freed entry) {
	if u.savepoint == 0 {
		return
	}
	if u.grown += len(taken); len(freed) <= slab.MaxSmall {
		u.grown -= len(freed)
	}
}

// weighObject counts what the key's Object has gained. What it loses stays counted, like a large entry.
func (k *Key) weighObject() {
	if k.entry != nil && k.entry.boxed() {
		if growth := k.shard.store.weigh(k.entry.box()); growth > 0 && k.Undoable() {
			k.tx.undo.grown += growth
		}
	}
}

// Workload returns about how many bytes the command that has just run may have
// gone through. It takes constant time, and so may say far too much.
func (tx *Tx) Workload(spec *Spec) (bytes int) {
	switch h := &tx.handles; {
	case spec.Flags&Fast != 0:
	case spec.oneKey && h.recent != nil:
		return h.recent.Size()
	case spec.Locks != nil || h.open > fewHandles:
		return math.MaxInt32
	default:
		for _, k := range h.all[:h.open] {
			bytes += k.Size()
		}
	}
	return bytes
}
