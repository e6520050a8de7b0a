package engine

import (
	"github.com/brinkcache/brink/engine/internal/slab"
	"github.com/brinkcache/brink/engine/internal/table"
)

// A Key is a transaction's handle on one key, present or not. Opening a name
// twice gives the same handle. It is valid until the handler returns.
//
// A value is either packed, as bytes in the key's entry, or boxed, as an Object.
type Key struct {
	tx    *Tx
	name  []byte
	space *Space
	shard *shard
	whereabouts

	loaded   bool
	wasLarge bool // when it was loaded
	ref      slab.Ref
	entry    entry // nil if there is none

	changed    bool // observers must hear of it at commit
	written    bool // the store's figures need settling, even after a rollback
	superseded bool // its next value does not make it new
	savedFor   int  // the savepoint for which the undo log has this key's image

	number  int // among the transaction's handles
	chained *Key
	ownName []byte // for a copy: a script's arguments do not outlive its call
}

// Open returns the handle on a key of the current space, whose shard the
// command must have locked. A key that is due is deleted first.
func (tx *Tx) Open(name []byte) *Key {
	k := tx.Peek(name)
	if k.Exists() && (!tx.client.NoTouch || tx.spec != nil && tx.spec.Name == "touch") {
		k.touch()
	}
	if tx.spec != nil && tx.spec.Flags&ReadOnly != 0 {
		k.countRead()
	}
	return k
}

// OpenIn is Open for a key of another space.
func (tx *Tx) OpenIn(space int, name []byte) *Key {
	defer tx.Select(tx.space.index)
	tx.Select(space)
	return tx.Open(name)
}

// ReadDerived shows a key that the command reads without naming it, as SORT
// does through a pattern. Client.OnRead hears of it too. There may be millions,
// so the handle lasts only as long as read, which must open no other.
func (tx *Tx) ReadDerived(name []byte, read func(*Key)) {
	before, retained := tx.handles.open, tx.undo.retained
	k := tx.Open(name)
	if tx.client.OnRead != nil && tx.spec.Flags&ReadOnly != 0 {
		tx.client.OnRead(k)
	}
	if read(k); tx.handles.open > before && !k.written {
		tx.handles.closeNewest()
		tx.undo.retained = retained
	}
}

// OpenAs is Open for a key that must be missing or of the given type.
func (tx *Tx) OpenAs(name []byte, want Type) (*Key, error) {
	k := tx.Open(name)
	if got := k.Type(); got != want && got != TypeNone {
		return nil, ErrWrongType
	}
	return k, nil
}

// Peek is Open for commands that only inspect a key: it does not count as use.
func (tx *Tx) Peek(name []byte) *Key {
	k := tx.handle(tx.space, name)
	if !k.loaded {
		k.load()
	}
	return k
}

// Inspect is Peek that counts as a hit or a miss, as EXISTS and TTL do.
func (tx *Tx) Inspect(name []byte) *Key {
	k := tx.Peek(name)
	k.countRead()
	return k
}

func (k *Key) load() {
	if !k.tx.held.has(k.space.index, k.slot) {
		panic("engine: key opened without its lock")
	}
	k.locate()
	if k.entry != nil && !k.entry.plain() {
		k.expireIfDue()
	}
}

func (k *Key) locate() {
	k.loaded = true
	s := k.shard.store
	var guessed entry
	if k.guessHolds(s) {
		guessed = s.entry(uint32(k.guess))
	}
	if guessed != nil && s.hasName(guessed, k.name) {
		k.ref, k.entry = k.guess, guessed
	} else if s != nil {
		k.ref, k.entry = s.find(k.slot, k.hash, k.name)
		k.guess, k.version = k.ref, s.heap.Version()
	}
	k.wasLarge = k.large()
}

// large reports whether going through the value can take more than some microseconds.
func (k *Key) large() bool { return len(k.entry) > slab.MaxSmall || k.entry != nil && k.entry.boxed() }

func (k *Key) countRead() {
	if k.Exists() {
		k.tx.client.tally.counters[Hits]++
		return
	}
	k.tx.client.tally.counters[Misses]++
	k.Notify(EventMiss, "keymiss")
}

// Name returns the key's name.
func (k *Key) Name() []byte { return k.name }

// Tx returns the transaction that opened the key.
func (k *Key) Tx() *Tx { return k.tx }

// Exists reports whether the key has a value.
func (k *Key) Exists() bool { return k.Type() != TypeNone }

// Type returns the value's type, or TypeNone.
func (k *Key) Type() Type {
	if k.entry == nil || k.entry.valueType() == typeAbsent {
		return TypeNone
	}
	return k.entry.valueType()
}

// Bytes returns a packed value, or nil if the value is missing or boxed. It is
// a view: read it only, and only until the next write to this key.
func (k *Key) Bytes() []byte {
	if !k.Exists() || k.entry.boxed() {
		return nil
	}
	return k.entry.value()
}

// Object returns a boxed value, or nil if the value is missing or packed.
func (k *Key) Object() Object {
	if k.entry == nil || !k.entry.boxed() {
		return nil
	}
	return k.shard.store.boxes[k.entry.box()].object
}

// Deadline returns when the key expires, or NoDeadline.
func (k *Key) Deadline() int64 {
	if k.entry == nil {
		return NoDeadline
	}
	return k.entry.deadline()
}

// Size returns the bytes that the key and its value occupy.
func (k *Key) Size() int {
	if object := k.Object(); object != nil {
		return len(k.entry) + object.Size()
	}
	return len(k.entry)
}

// Footprint returns what an existing key counts for against maxmemory.
func (k *Key) Footprint() int { return k.Size() + table.BytesPerRef }

// Encoding names an existing value's representation.
func (k *Key) Encoding() string { return k.tx.engine.kinds[k.Type()].Encoding(k) }

// Export emits the effects that rebuild an existing value, without its deadline.
func (k *Key) Export(emit Emit) { k.tx.engine.kinds[k.Type()].Export(k, emit) }
