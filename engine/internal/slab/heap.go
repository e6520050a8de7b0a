// Package slab allocates pointer-free items that Go's collector never scans.
//
// A Heap cuts pages into items of one size each, and names an item by a 32-bit
// Ref. An item too large to share a page is a page of its own, on Go's heap.
//
// The first byte of a live item must not be zero: that is how a walk over a
// page tells it from a free one.
package slab

import (
	"encoding/binary"
	"iter"
	"math/rand/v2"
	"slices"
)

// A Ref names an item. Zero means none.
//
//	 31                  10 9               0
//	+----------------------+-----------------+
//	|     page number      |  place in page  |
//	+----------------------+-----------------+
type Ref uint32

const (
	placeBits = 10
	maxPages  = 1 << (32 - placeBits)

	// endOfList ends a page's list of free items.
	endOfList = 1 << placeBits
)

var _ = [1]struct{}{}[grain<<placeBits-PageSize] // The smallest items use up the places exactly.

// Page returns the number of the page that holds the item.
func (r Ref) Page() int { return int(r >> placeBits) }

func (r Ref) place() int { return int(r & (1<<placeBits - 1)) }

func makeRef(page uint32, place int) Ref { return Ref(page<<placeBits) | Ref(place) }

// A Heap is an allocator for one goroutine at a time.
type Heap struct {
	polls   [len(classSizes)]poll
	classes [maxClasses]class

	pool   *Pool
	used   int
	large  int    // the part of used that is in large items
	held   int    // in all pages
	sparse uint64 // a bit for each class that may be

	latest  uint8 // the class of the last small item handed out
	touched byte  // keeps loads from being optimised away

	// What every command reads comes last, beside what the heap's owner puts next.
	spare   []uint32 // page numbers to use again
	pages   []page   // by number; page 0 is never used
	version uint64
}

type page struct {
	memory     []byte
	id         pageID
	prev, next uint32 // in the list of open pages
	size       uint16 // of each item; zero for a large one
	live       uint16
	firstFree  uint16 // a free item is a zero byte, a gap, and the next one's place
	untouched  uint16 // the place from which no item was ever handed out
	class      uint8
}

func (p *page) full() bool {
	return p.firstFree == endOfList && int(p.untouched+1)*int(p.size) > PageSize
}

func (p *page) item(place int) []byte {
	start := place * int(p.size)
	end := start + int(p.size)
	return p.memory[start:end:end]
}

// NewHeap returns an empty heap that takes its pages from pool.
func NewHeap(pool *Pool) Heap {
	h := Heap{pool: pool, pages: make([]page, 1), version: rand.Uint64()}
	for i, size := range classSizes {
		h.classes[i].size = size
	}
	return h
}

// Used returns the total capacity of the live items.
func (h *Heap) Used() int { return h.used }

// Version counts the items freed so far, from a random start, so that it also tells
// one heap from another. While it stands still, every item is where it was.
func (h *Heap) Version() uint64 { return h.version }

// Pooled returns the part of Used that is in the pool's pages.
func (h *Heap) Pooled() int { return h.used - h.large }

// Pages returns one more than the highest page number.
func (h *Heap) Pages() int { return len(h.pages) }

// NearlyFull reports whether the heap is running out of Refs, with a margin
// for the transaction under way. That takes 8 GB at the very least.
func (h *Heap) NearlyFull() bool { return len(h.pages)-len(h.spare) > maxPages-maxPages/16 }

// Bytes returns the whole capacity of an item.
func (h *Heap) Bytes(r Ref) []byte {
	p := &h.pages[r.Page()]
	if p.size == 0 {
		return p.memory
	}
	return p.item(r.place())
}

// Alloc returns an item of at least size bytes, with undefined contents.
func (h *Heap) Alloc(size int) (Ref, []byte) {
	if size > MaxSmall {
		h.pool.makeWay(size)
		memory := slices.Grow([]byte(nil), size)
		memory = memory[:cap(memory)]
		return h.Adopt(memory), memory
	}
	standard := classOf(size)
	h.polls[standard].vote(uint16(size))
	class := h.classFor(uint16(size), standard)
	if c := &h.classes[class]; c.open == 0 && c.slots > 0 {
		h.tailor(standard)
		class = h.classFor(uint16(size), standard)
	}
	h.latest = class
	return h.allocIn(class)
}

// Next returns the item that Alloc will most likely hand out next, or nil, for bringing it into the processor's cache.
func (h *Heap) Next() []byte {
	switch p := &h.pages[h.classes[h.latest].open]; {
	case p.size == 0:
		return nil
	case p.firstFree != endOfList:
		return p.item(int(p.firstFree))
	default:
		return p.item(int(p.untouched))
	}
}

func (h *Heap) allocIn(class uint8) (Ref, []byte) {
	c := &h.classes[class]
	if c.open == 0 {
		id, memory := h.pool.take()
		h.link(h.addPage(page{memory: memory, id: id, size: c.size, class: class, firstFree: endOfList}))
		c.slots += PageSize / int32(c.size)
	}
	number := c.open
	p := &h.pages[number]
	place := int(p.firstFree)
	if place == endOfList {
		place = int(p.untouched)
		p.untouched++
	} else {
		p.firstFree = binary.LittleEndian.Uint16(p.item(place)[2:])
	}
	c.live++
	if p.live++; p.full() {
		h.unlink(number)
	}
	h.used += int(p.size)
	return makeRef(number, place), p.item(place)
}

// Adopt makes memory a large item. Free leaves a large item's bytes alone, so
// one that was freed can be adopted again.
func (h *Heap) Adopt(memory []byte) Ref {
	h.used, h.large = h.used+len(memory), h.large+len(memory)
	return makeRef(h.addPage(page{memory: memory, live: 1}), 0)
}

// Free releases an item.
func (h *Heap) Free(r Ref) {
	number := uint32(r.Page())
	p := &h.pages[number]
	if p.live == 0 || p.memory[r.place()*int(p.size)] == 0 {
		panic("slab: item freed twice")
	}
	h.version++
	if p.size == 0 {
		h.used, h.large = h.used-len(p.memory), h.large-len(p.memory)
		h.dropPage(number)
		return
	}
	class := p.class
	if p.full() {
		h.link(number)
	}
	item := p.item(r.place())
	item[0] = 0
	binary.LittleEndian.PutUint16(item[2:], p.firstFree)
	p.firstFree = uint16(r.place())
	p.live--
	h.used -= int(p.size)
	// A class keeps its last open page until Compact, or one key set and
	// deleted in turn would visit the pool each time.
	if p.live == 0 && (p.prev != 0 || p.next != 0) {
		h.unlink(number)
		h.dropPage(number)
	}
	if h.classes[class].live--; h.classes[class].sparse() {
		h.sparse |= 1 << class
	}
}

// Items visits the live items of a page. The loop must not allocate or free.
func (h *Heap) Items(number int) iter.Seq2[Ref, []byte] {
	return func(yield func(Ref, []byte) bool) {
		p := &h.pages[number]
		if p.size == 0 {
			if p.live > 0 {
				yield(makeRef(uint32(number), 0), p.memory)
			}
			return
		}
		for place := range int(p.untouched) {
			if item := p.item(place); item[0] != 0 && !yield(makeRef(uint32(number), place), item) {
				return
			}
		}
	}
}

// Release frees every item at once.
func (h *Heap) Release() {
	h.pool.putAll(h.pages)
	*h = NewHeap(h.pool)
}

func (h *Heap) addPage(p page) uint32 {
	h.held += len(p.memory)
	if last := len(h.spare) - 1; last >= 0 {
		number := h.spare[last]
		h.spare = h.spare[:last]
		h.pages[number] = p
		return number
	}
	if len(h.pages) == maxPages {
		panic("slab: out of page numbers")
	}
	h.pages = append(h.pages, p)
	return uint32(len(h.pages) - 1)
}

func (h *Heap) dropPage(number uint32) {
	if p := &h.pages[number]; p.size != 0 {
		h.pool.put(p.id)
		h.classes[p.class].slots -= PageSize / int32(p.size)
	}
	h.held -= len(h.pages[number].memory)
	h.pages[number] = page{}
	h.spare = append(h.spare, number)
}

func (h *Heap) link(number uint32) {
	c := &h.classes[h.pages[number].class]
	head := c.open
	h.pages[number].prev, h.pages[number].next = 0, head
	if head != 0 {
		h.pages[head].prev = number
	}
	c.open = number
}

func (h *Heap) unlink(number uint32) {
	p := &h.pages[number]
	if p.prev != 0 {
		h.pages[p.prev].next = p.next
	} else {
		h.classes[p.class].open = p.next
	}
	if p.next != 0 {
		h.pages[p.next].prev = p.prev
	}
	p.prev, p.next = 0, 0
}
