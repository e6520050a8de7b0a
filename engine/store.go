package engine

import (
	"hash/maphash"
	"math"

	"github.com/brinkcache/brink/engine/internal/slab"
	"github.com/brinkcache/brink/engine/internal/table"
)

// never is later than any deadline.
const never = math.MaxInt64

// A store holds one shard's keys: a table for each slot, over one heap.
type store struct {
	// A command on a present key reads only from the end of heap to the start of stems.
	heap        slab.Heap
	notes       *notes // nil until the first
	unpublished bool   // its figures have changed since its shard took them
	stems       stems

	seed           maphash.Seed
	keys, volatile int
	pinned         int // of the volatile

	boxes      []box
	spareBoxes []uint32
	boxedBytes int

	// due[page] is at or before every deadline on that page, and soonest at or
	// before all of those. Keys need no other index to expire on time.
	due     []int64
	soonest int64
	sweep   sweep

	loans  loans
	ghosts ghosts // nil until the first eviction by frequency

	aging          aging
	usedAtLastTidy int
	shelving       shelving

	tables [slotsPerShard]table.Table
}

// A box holds an Object for an entry, which cannot hold pointers.
type box struct {
	object  Object
	charged int // its size when it was last weighed
}

// Inlined, its 3 KB of temporaries would double the stack of each connection that writes.
//
//go:noinline
func (e *Engine) newStore() *store {
	return &store{seed: e.seed, heap: slab.NewHeap(&e.pool), soonest: never}
}

func (s *store) table(slot Slot) *table.Table { return &s.tables[slot%slotsPerShard] }

func (s *store) entry(ref uint32) entry { return s.heap.Bytes(slab.Ref(ref)) }

// Item implements table.Owner.
func (s *store) Item(ref uint32) []byte { return s.entry(ref) }

func (s *store) find(slot Slot, hash uint64, key []byte) (slab.Ref, entry) {
	var found entry
	ref := s.table(slot).Find(hash, func(ref uint32) bool {
		found = s.entry(ref)
		return s.hasName(found, key)
	})
	if ref == 0 {
		return 0, nil
	}
	return slab.Ref(ref), found
}

func (s *store) usage() Usage {
	return Usage{Keys: s.keys, Volatile: s.volatile, Bytes: s.heap.Used() + s.boxedBytes + s.keys*table.BytesPerRef + len(s.ghosts)*ghostQueueBytes}
}

// count adds a finished entry to the figures, or with sign -1 takes it out.
func (s *store) count(e entry, sign int) {
	s.keys += sign
	s.unpublished = true
	if e.deadline() != NoDeadline {
		s.volatile += sign
		if e[0]&flagPinned != 0 {
			s.pinned += sign
		}
	}
}

func (s *store) addBox(object Object) uint32 {
	if last := len(s.spareBoxes) - 1; last >= 0 {
		number := s.spareBoxes[last]
		s.spareBoxes = s.spareBoxes[:last]
		s.boxes[number].object = object
		return number
	}
	s.boxes = append(s.boxes, box{object: object})
	return uint32(len(s.boxes) - 1)
}

func (s *store) dropBox(number uint32) {
	s.boxedBytes -= s.boxes[number].charged
	s.boxes[number], s.unpublished = box{}, true
	s.spareBoxes = append(s.spareBoxes, number)
}

// weigh brings the memory figure up to date with a box, and returns the change.
func (s *store) weigh(number uint32) (growth int) {
	b := &s.boxes[number]
	if growth = b.object.Size() - b.charged; growth != 0 {
		b.charged += growth
		s.boxedBytes += growth
		s.unpublished = true
	}
	return growth
}

// settle brings the memory figure and the expiry schedule up to date with a
// written entry.
func (s *store) settle(ref slab.Ref, e entry) {
	if e.boxed() {
		s.weigh(e.box())
	}
	if deadline := s.nextDeadline(e); deadline != never {
		s.schedule(ref.Page(), deadline)
	}
}

// nextDeadline returns when the entry or one of its members is next due.
func (s *store) nextDeadline(e entry) int64 {
	next := orNever(e.deadline())
	if e.boxed() {
		if members, ok := s.boxes[e.box()].object.(Expirer); ok {
			next = min(next, orNever(members.NextDeadline()))
		}
	}
	return next
}

// orNever keeps the last deadline that a client can ask for before never, or
// eviction would count its key as volatile and not find it.
func orNever(deadline int64) int64 {
	if deadline == NoDeadline {
		return never
	}
	return min(deadline, never-1)
}

func (s *store) schedule(page int, deadline int64) {
	for len(s.due) <= page {
		s.due = append(s.due, never)
	}
	s.due[page] = min(s.due[page], deadline)
	s.soonest = min(s.soonest, deadline)
	s.sweep.soonest = min(s.sweep.soonest, deadline)
}

// lookup is find for a store that may not have been made yet.
func (s *store) lookup(slot Slot, key []byte) entry {
	if s == nil {
		return nil
	}
	_, e := s.find(slot, maphash.Bytes(s.seed, key), key)
	return e
}

// release returns the pages of a store that is no longer used, if there is one.
func (s *store) release() {
	if s != nil {
		s.heap.Release()
	}
}
