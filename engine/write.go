package engine

import (
	"encoding/binary"

	"github.com/brinkcache/brink/engine/internal/slab"
	"github.com/brinkcache/brink/engine/number"
	"github.com/brinkcache/brink/engine/spare"
)

// The writes in this file are of two levels. SetString, SetDeadline, Delete and
// Take record their own effects. Pack, Splice and Box change only the
// representation: they are for a data type's storage layer, which follows them
// with Record to say what the change means.

// SetString replaces the value and the deadline. value must not be a view of this key.
func (k *Key) SetString(value []byte, deadline int64) {
	copy(k.replace(byte(TypeString), len(value), deadline), value)
	if !k.Changed() {
		return
	}
	if deadline == NoDeadline {
		k.record(EffectSet, value)
	} else {
		k.record(EffectSet, value, k.tx.FormatInt(deadline))
	}
}

// SetDeadline sets or, with NoDeadline, removes an existing key's deadline.
func (k *Key) SetDeadline(deadline int64) {
	k.reshape(k.entry[0]&^layoutMask, deadline, 0, 0, 0)
	if k.Changed() {
		k.record(effectDeadline, k.tx.FormatInt(deadline))
	}
}

// Pin keeps a key that was just written from being evicted, until its deadline
// or until its value is replaced. It is not recorded: see Family.Pins.
func (k *Key) Pin() {
	k.shard.store.count(k.entry, -1)
	k.entry[0] |= flagPinned
	k.shard.store.count(k.entry, +1)
}

// Delete removes the key, and reports whether it existed.
func (k *Key) Delete() bool {
	if k.entry == nil {
		return false
	}
	existed := k.Exists()
	k.beforeWrite()
	k.tx.undo.noteAllocated(nil, k.entry)
	k.remove()
	k.Record(effectDelete)
	return existed
}

// Take moves the value and deadline of another key, which must exist, to this one.
func (k *Key) Take(from *Key) {
	k.Delete()
	if object := from.Object(); object != nil {
		k.Box(from.Type(), object)
		k.shard.store.weigh(k.entry.box()) // It has moved, not grown.
	} else {
		k.Pack(from.Type(), from.Bytes())
	}
	deadline := from.Deadline()
	from.Delete()
	if k.Changed() { // An effect replays without reading another key.
		k.Export(k.record)
	}
	if deadline != NoDeadline {
		k.SetDeadline(deadline)
	}
}

// Rebuild replaces the key with what writes to it alone leave. It records that
// rather than each of them, which would repeat the name. If they fail, the caller must roll back.
func (k *Key) Rebuild(write func() error) error {
	k.Delete()
	k.beforeWrite() // The key's image undoes them all, so they save no steps of their own.
	tx, recording, savepoint := k.tx, k.tx.recording, k.tx.undo.savepoint
	tx.recording, tx.undo.savepoint = false, 0
	err := write()
	k.weighObject() // Its size is counted below, and must not pass for growth at the next write.
	tx.undo.savepoint, k.savedFor = savepoint, savepoint
	if savepoint != 0 {
		tx.undo.grown += k.Size()
	}
	if tx.recording = recording; recording && err == nil {
		tx.effects = tx.effects.AppendKey(k.space.index, k)
	}
	return err
}

// Pack replaces the value with packed bytes, and keeps the deadline. value
// must not be a view of this key.
func (k *Key) Pack(t Type, value []byte) {
	copy(k.replace(byte(t), len(value), k.Deadline()), value)
}

// Box replaces the value with an Object, and keeps the deadline.
func (k *Key) Box(t Type, object Object) {
	value := k.replace(byte(t)|flagBoxed, 4, k.Deadline())
	binary.LittleEndian.PutUint32(value, k.shard.store.addBox(object))
}

// Splice replaces drop bytes at an offset of a packed value with insert bytes,
// which it returns for the caller to fill. A missing key starts empty.
func (k *Key) Splice(t Type, at, drop, insert int) []byte {
	return k.reshape(byte(t), k.Deadline(), at, drop, insert)
}

// Changed marks the value as modified, and reports whether anyone consumes
// effects. If so, Record must follow. It spares formatting arguments in vain.
func (k *Key) Changed() (recording bool) {
	if k.beforeWrite(); k.Undoable() || k.tx.advance.asked {
		k.weighObject()
	}
	k.tx.client.tally.counters[Changes]++
	return k.tx.recording
}

// Record marks the value as modified, and logs the effect that repeats the
// change: a command's name, and the arguments that follow the key. The effect
// must depend on nothing but this key: no other key, clock or randomness.
func (k *Key) Record(command string, args ...[]byte) {
	if k.Changed() {
		k.record(command, args...)
	}
}

// Quietly runs a write to bookkeeping, such as when a consumer last polled. It
// is recorded and undone like any other, but breaks no WATCH, invalidates no
// cache, wakes no one and is not counted as a change.
func (k *Key) Quietly(write func()) {
	changes := &k.tx.client.tally.counters[Changes]
	changed, count := k.changed, *changes
	write()
	k.changed, *changes = changed, count
}

func (k *Key) record(command string, args ...[]byte) {
	if len(args) > 0 && max(len(args[0]), len(args[len(args)-1])) > keptBytes/2 {
		k.tx.effects = spare.Grow(k.tx.effects, effectSize(command, k.name, args))
	}
	k.tx.effects = k.tx.effects.Append(k.space.index, command, k.name, args...)
}

// effectSize is at least what an effect takes.
func effectSize(command string, key []byte, args [][]byte) int {
	size := len(command) + len(key) + (4+len(args))*binary.MaxVarintLen32
	for _, arg := range args {
		size += len(arg)
	}
	return size
}

// FormatInt returns n in decimal, in scratch memory.
func (tx *Tx) FormatInt(n int64) []byte { return number.AppendInt(tx.Scratch(number.IntRoom)[:0], n) }

func (k *Key) beforeWrite() {
	if k.savedFor != k.tx.undo.savepoint {
		k.saveImage()
	}
	k.changed, k.written = true, true
}

func (k *Key) replace(flags byte, size int, deadline int64) []byte {
	if k.entry == nil {
		return k.reshape(flags, deadline, 0, 0, size)
	}
	if k.entry.boxed() {
		k.beforeWrite()
		k.shard.store.dropBox(k.entry.box())
	}
	return k.reshape(flags, deadline, 0, len(k.entry.value()), size)
}

// reshape is the one way to write an entry. It splices the value, in place if
// the entry's item still suits it, and returns the inserted bytes.
func (k *Key) reshape(flags byte, deadline int64, at, drop, insert int) []byte {
	k.beforeWrite()
	// Most writes leave the header as it is.
	if e := k.entry; drop == insert && k.Exists() && e[0]&^(layoutMask|flagStemmed) == flags && e.deadline() == deadline && len(e) <= slab.MaxSmall {
		k.superseded = false
		return e.value()[at : at+insert : at+insert]
	}
	if k.shard.store == nil {
		k.shard.store = k.tx.engine.newStore()
	}
	s, old, created := k.shard.store, k.entry, !k.Exists()
	var (
		oldValue, rest []byte // rest is the end of the key field
		stem           byte
		keySize        int
	)
	if old != nil {
		rest, oldValue = old.keyField(), old.value()
		flags, keySize = flags|old[0]&flagStemmed, len(rest)
		s.count(old, -1)
	} else {
		var stemmed bool
		if stem, rest, stemmed = s.shorten(k.name); stemmed {
			flags, keySize = flags|flagStemmed, 1
		}
		keySize += len(rest)
	}
	size := len(oldValue) - drop + insert
	layout, header := layoutFor(keySize, size, deadline)
	start := header + keySize

	lent := drop+insert > 0 && at < len(oldValue) && len(oldValue) >= MinLoan && s.loans.has(old)
	if old != nil && !lent && old[0]&layoutMask == layout && (slab.Fits(start+size, len(old)) || nearlyFills(flags, start+size, len(old))) {
		if len(old) > slab.MaxSmall && k.Undoable() {
			k.saveSplice(start+at, drop, insert)
		}
		if drop != insert {
			copy(old[start+at+insert:], oldValue[at+drop:])
		}
	} else {
		capacity := start + size
		if at > 0 && insert > drop {
			capacity = withSpare(capacity)
		}
		ref, e := s.heap.Alloc(capacity)
		if copy(e[start-len(rest):], rest); keySize > len(rest) {
			e[header] = stem
		}
		copy(e[start:], oldValue[:at])
		copy(e[start+at+insert:], oldValue[at+drop:])
		if old == nil {
			entry(e).setUsage(k.firstUsage())
		}
		k.tx.undo.noteAllocated(e, old)
		k.install(ref, e)
	}
	k.entry.setHeader(flags|layout, keySize, size, deadline)
	s.count(k.entry, +1)
	if created && !k.superseded {
		k.Notify(EventNew, "new")
	}
	k.superseded = false
	return k.entry[start+at : start+at+insert : start+at+insert]
}

// nearlyFills lets a collection that has lost an element keep its item, or a queue would move on each push and pop.
func nearlyFills(flags byte, size, capacity int) bool {
	return Type(flags&typeMask) != TypeString && size <= capacity && size >= capacity-capacity/4
}

// install puts an entry in the table, in the place of the key's present one.
func (k *Key) install(ref slab.Ref, e entry) {
	s := k.shard.store
	if k.entry == nil {
		s.table(k.slot).Insert(k.hash, uint32(ref), s)
	} else {
		e.setUsage(k.entry.usage())
		s.table(k.slot).Replace(k.hash, uint32(k.ref), uint32(ref))
		s.heap.Free(k.ref)
	}
	k.ref, k.entry = ref, e
}

func (k *Key) remove() {
	s := k.shard.store
	s.count(k.entry, -1)
	if k.entry.boxed() {
		s.dropBox(k.entry.box())
	}
	s.table(k.slot).Remove(k.hash, uint32(k.ref), s)
	s.heap.Free(k.ref)
	if s.keys == 0 {
		s.ghosts = nil
	}
	k.ref, k.entry = 0, nil
}
