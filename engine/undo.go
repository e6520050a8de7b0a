package engine

import (
	"bytes"
	"encoding/binary"

	"github.com/brinkcache/brink/engine/internal/slab"
)

// undoLog holds what a rollback needs. It is empty outside a savepoint, so
// plain commands pay nothing for it.
//
// A key's first write after a savepoint saves its image: a copy of a small
// entry, or a reference to a large one or to an Object. Writes inside those two
// each add a step that reverses them.
type undoLog struct {
	savepoint int // the innermost open one, or zero
	issued    int
	steps     []undoStep
	images    []byte
	retained  int // bytes that the steps keep alive
	grown     int // bytes that the writes have taken in the stores
}

type undoStep struct {
	reverse func() // if nil, the step restores key to the image below

	key     *Key
	image   entry
	object  Object
	changed bool
}

// stepBytes is roughly what a step and its closure occupy.
const stepBytes = 128

// A Savepoint is a moment in a transaction to which it can go back. Each must
// end in Release or Rollback, innermost first.
type Savepoint struct {
	outer, steps, effects, actions int
}

// Savepoint makes the writes from now on undoable.
func (tx *Tx) Savepoint() Savepoint {
	u := &tx.undo
	mark := Savepoint{outer: u.savepoint, steps: len(u.steps), effects: len(tx.effects), actions: len(tx.onCommit)}
	u.issued++
	u.savepoint = u.issued
	return mark
}

// Release keeps the writes made since a savepoint.
func (tx *Tx) Release(mark Savepoint) {
	u := &tx.undo
	if u.savepoint = mark.outer; u.savepoint != 0 {
		return
	}
	clear(u.steps)
	u.steps, u.images, u.retained, u.grown = shrunk(u.steps, keptHandles), shrunk(u.images, keptBytes), 0, 0
}

// Rollback undoes the writes made since a savepoint, with their effects and
// whatever they queued for the commit.
func (tx *Tx) Rollback(mark Savepoint) {
	u := &tx.undo
	for i := len(u.steps) - 1; i >= mark.steps; i-- {
		if step := &u.steps[i]; step.reverse != nil {
			step.reverse()
		} else {
			step.key.restore(step)
		}
	}
	clear(u.steps[mark.steps:])
	clear(tx.onCommit[mark.actions:])
	u.steps, tx.effects, tx.onCommit = u.steps[:mark.steps], tx.effects[:mark.effects], tx.onCommit[:mark.actions]
	tx.Release(mark)
}

// Undoable reports whether a change inside the key's Object needs OnRollback.
func (k *Key) Undoable() bool { return k.tx.undo.savepoint != 0 }

// OnRollback registers how to reverse a change inside the key's Object, and
// about how many bytes reverse keeps alive. Steps run last to first. They must
// touch only the Object, never a Key.
func (k *Key) OnRollback(retained int, reverse func()) { k.tx.onRollback(retained, reverse) }

func (tx *Tx) onRollback(retained int, reverse func()) {
	if u := &tx.undo; u.savepoint != 0 {
		u.steps = append(u.steps, undoStep{reverse: reverse})
		u.retained += retained
	}
}

func (k *Key) saveImage() {
	u := &k.tx.undo
	if k.savedFor = u.savepoint; u.savepoint == 0 {
		return
	}
	image := k.entry
	if image != nil && len(image) <= slab.MaxSmall {
		u.images = append(u.images, image...)
		u.retained += len(image)
		image = u.images[len(u.images)-len(image):]
	}
	u.steps = append(u.steps, undoStep{key: k, image: image, object: k.Object(), changed: k.changed})
}

// saveSplice saves the bytes of a large entry that a splice in place overwrites.
func (k *Key) saveSplice(at, drop, insert int) {
	e := k.entry
	end := at + drop
	if drop != insert {
		_, _, end = e.bounds()
	}
	header, overwritten := [wideHeader]byte(e), bytes.Clone(e[at:end])
	k.OnRollback(len(overwritten), func() {
		k.vacate() // The store must not see its entry change; the image brings it back.
		copy(e, header[:])
		copy(e[at:], overwritten)
	})
}

func (k *Key) restore(step *undoStep) {
	k.changed, k.savedFor = step.changed, 0
	k.vacate()
	if step.image == nil {
		return
	}
	s := k.shard.store
	if len(step.image) > slab.MaxSmall {
		k.install(s.heap.Adopt(step.image), step.image)
	} else {
		ref, e := s.heap.Alloc(len(step.image))
		copy(e, step.image)
		k.install(ref, e)
	}
	if step.object != nil {
		binary.LittleEndian.PutUint32(k.entry.value(), s.addBox(step.object))
	}
	s.count(k.entry, +1)
	k.loaded = false // What was undone may be its expiry.
}

// vacate removes the key's entry, if any, without counting as a write.
func (k *Key) vacate() {
	if !k.loaded {
		k.locate()
	}
	if k.entry != nil {
		k.remove()
	}
}

// shrunk empties a reusable slice, and lets go of it if it grew beyond limit.
func shrunk[S ~[]E, E any](s S, limit int) S {
	if cap(s) > limit {
		return nil
	}
	return s[:0]
}
