// Package dict is the large form of hashes and sets: names, each with a value
// that may be empty, and optionally a deadline.
//
// Records are appended to chunks that hold no pointers, and found through a
// table. One may instead fill a recent hole of its size. A chunk that becomes a third
// garbage has its records moved, so no write does more than a chunk's worth of tidying.
package dict

import (
	"hash/maphash"
	"iter"
	"unsafe"

	"github.com/brinkcache/brink/engine/internal/table"
)

// A Dict maps names to values. What it returns, refs and views alike, is valid
// until the next write, and a view must not be an argument of one.
type Dict struct {
	seed    maphash.Seed
	index   table.Table
	chunks  pool[chunk]
	newest  uint32 // the chunk that takes new records
	bytes   int    // of the chunks and the outsized records
	holes   holes
	touched uint32 // keeps loads that only warm the cache from being optimised away
	outside *pool[outsized]
	timers  *timers
	moved   func(from, to Ref) // see NewFollowed
}

// A Ref locates a record. Zero is none.
type Ref uint32

// New returns an empty Dict.
func New() *Dict {
	d := &Dict{seed: maphash.MakeSeed()}
	d.newest = d.chunks.add(chunk{})
	return d
}

// Reserve makes an empty Dict ready for count names, which must then be added.
func (d *Dict) Reserve(count int) { d.index.Reserve(count) }

// Len returns the number of names.
func (d *Dict) Len() int { return d.index.Len() }

// Size returns about how many bytes the Dict occupies.
func (d *Dict) Size() int {
	return int(unsafe.Sizeof(*d)) + d.bytes + d.chunks.size() + d.outside.size() + d.timers.size() + d.Len()*table.BytesPerRef
}

// Hash implements table.Owner.
func (d *Dict) Hash(ref uint32) uint64 { return d.HashOf(d.Name(Ref(ref))) }

// Item implements table.Owner.
func (d *Dict) Item(ref uint32) []byte { return d.record(Ref(ref)) }

// Find returns the record with a name, or zero.
func (d *Dict) Find(name []byte) Ref { return d.find(d.HashOf(name), name) }

func (d *Dict) find(hash uint64, name []byte) Ref {
	return Ref(d.index.Find(hash, func(ref uint32) bool { return string(d.Name(Ref(ref))) == string(name) }))
}

// Get returns a name's value, and whether the name is present.
func (d *Dict) Get(name []byte) (value []byte, present bool) {
	matches := func(ref uint32) bool {
		var found []byte
		found, value = d.At(Ref(ref))
		return string(found) == string(name)
	}
	if d.index.Find(d.HashOf(name), matches) == 0 {
		return nil, false
	}
	return value, true
}

// Name returns a record's name.
func (d *Dict) Name(ref Ref) []byte {
	name, _ := d.At(ref)
	return name
}

// At returns a record's name and value.
func (d *Dict) At(ref Ref) (name, value []byte) {
	r := d.record(ref)
	if r.is(outside) {
		return d.outsizedParts(r)
	}
	return r.parts()
}

func (d *Dict) outsizedParts(r record) (name, value []byte) {
	o := &d.outside.items[r.outsideNumber()]
	return o.bytes[:o.split:o.split], o.bytes[o.split:]
}

// Add adds a name without a deadline, unless it is present. Then it changes
// nothing, and returns the present record.
func (d *Dict) Add(name, value []byte) (present Ref) {
	hash := d.HashOf(name)
	if present = d.find(hash, name); present == 0 {
		ref, _ := d.create(name, value, 0)
		d.index.Insert(hash, uint32(ref), d)
	}
	return present
}

// SetValue replaces a record's value, and returns where the record is now.
func (d *Dict) SetValue(ref Ref, value []byte) Ref {
	r := d.record(ref)
	if r.overwrite(value) {
		return ref
	}
	name := d.Name(ref)
	moved, to := d.create(name, value, r.flags()&timed)
	if r.is(timed) {
		to.setTimer(r.timer())
	}
	d.dropOutsized(r)
	return d.supersede(d.HashOf(name), ref, moved)
}

// supersede puts a new record in the place of an old one, and returns where it ends up.
func (d *Dict) supersede(hash uint64, old, ref Ref) Ref {
	name := d.Name(ref)
	d.repoint(hash, old, ref)
	if d.discard(old) && old.chunk() == ref.chunk() {
		return d.find(hash, name)
	}
	return ref
}

func (d *Dict) repoint(hash uint64, old, ref Ref) {
	d.index.Replace(hash, uint32(old), uint32(ref))
	if r := d.record(ref); r.is(timed) {
		d.timers.at(r.timer()).ref = ref
	}
	if d.moved != nil {
		d.moved(old, ref)
	}
}

// Remove takes out a record.
func (d *Dict) Remove(ref Ref) {
	d.forget(ref)
	d.discard(ref)
}

func (d *Dict) forget(ref Ref) {
	d.index.Remove(d.Hash(uint32(ref)), uint32(ref), d)
	r := d.record(ref)
	if r.is(timed) {
		d.stopTimer(r.timer())
	}
	d.dropOutsized(r)
}

// All visits the records, roughly in the order they were written. The loop must not write.
func (d *Dict) All() iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for ref := d.Next(0); ref != 0 && yield(ref); {
			ref = d.Next(ref)
		}
	}
}

// Each visits names and values in the order of All, at less cost than looking up each ref.
func (d *Dict) Each(yield func(name, value []byte) bool) {
	for i := range d.chunks.items {
		for rest := d.chunks.items[i].bytes; len(rest) > 0; {
			r := record(rest)
			rest = rest[r.size():]
			switch {
			case r.is(dead):
			case r.is(outside):
				if !yield(d.outsizedParts(r)) {
					return
				}
			case !yield(r.parts()):
				return
			}
		}
	}
}

// Next returns the record that All visits after another, or after zero the first. The last is followed by zero.
func (d *Dict) Next(after Ref) Ref {
	number, offset := uint32(0), 0
	if after != 0 {
		number, offset = after.chunk(), after.offset()+d.record(after).size()
	}
	for ; int(number) < len(d.chunks.items); number, offset = number+1, 0 {
		c := &d.chunks.items[number]
		if offset = c.skipDead(offset); offset < len(c.bytes) {
			return refTo(number, offset)
		}
	}
	return 0
}

// Scan visits about count records from a cursor on, and returns the next
// cursor. A scan starts and ends at zero, and visits a name that is present
// throughout exactly once.
func (d *Dict) Scan(cursor uint64, count int, visit func(Ref)) uint64 {
	position := uint32(cursor)
	for {
		position = d.index.Scan(position, d, func(ref uint32) {
			count--
			visit(Ref(ref))
		})
		if position == 0 || count <= 0 {
			return uint64(position)
		}
	}
}

// Random returns any record with equal probability, or zero if there is none.
func (d *Dict) Random() Ref { return Ref(d.index.Random()) }
