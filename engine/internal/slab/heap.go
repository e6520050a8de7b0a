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
	"slices"
)

// A Ref names an item. Zero means none.
//
//	 31                  10 9               0
//	+----------------------+-----------------+
//	|     page number      | offset / grain  |
//	+----------------------+-----------------+
type Ref uint32

const (
	offsetBits = 10
	maxPages   = 1 << (32 - offsetBits)

	// endOfList ends a page's list of free items. Offsets are even, so none is odd.
	endOfList = 1
)

var _ = [1]struct{}{}[grain<<offsetBits-PageSize] // The offset bits span a page exactly.

// Page returns the number of the page that holds the item.
func (r Ref) Page() int { return int(r >> offsetBits) }

func (r Ref) offset() int { return int(r&(1<<offsetBits-1)) * grain }

func makeRef(page uint32, offset int) Ref { return Ref(page<<offsetBits) | Ref(offset/grain) }

// A Heap is an allocator for one goroutine at a time.
type Heap struct {
	pool  *Pool
	pages []page                  // by number; page 0 is never used
	spare []uint32                // page numbers to use again
	open  [len(classSizes)]uint32 // per class, the head of a list of pages with room
	used  int
	frees uint64

	large  int // the part of used that is in large items
	held   int // in all pages
	stocks [len(classSizes)]stock
	sparse uint64 // a bit for each class that may be
}

type page struct {
	memory     []byte
	id         pageID
	prev, next uint32 // in the list of open pages
	size       uint16 // of each item; zero for a large one
	live       uint16
	firstFree  uint16 // a free item is a zero byte, a gap, and the next one's offset
	untouched  uint16 // the offset from which no item was ever handed out
}

func (p *page) full() bool {
	return p.firstFree == endOfList && int(p.untouched)+int(p.size) > PageSize
}

// NewHeap returns an empty heap that takes its pages from pool.
func NewHeap(pool *Pool) Heap { return Heap{pool: pool, pages: make([]page, 1)} }

// Used returns the total capacity of the live items.
func (h *Heap) Used() int { return h.used }

// Frees counts the items freed so far. While it stands still, every item is where it was.
func (h *Heap) Frees() uint64 { return h.frees }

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
	start := r.offset()
	end := start + int(p.size)
	return p.memory[start:end:end]
}

// Alloc returns an item of at least size bytes, with undefined contents.
func (h *Heap) Alloc(size int) (Ref, []byte) {
	if size > MaxSmall {
		h.pool.makeWay(size)
		memory := slices.Grow([]byte(nil), size)
		memory = memory[:cap(memory)]
		return h.Adopt(memory), memory
	}
	class := classOf(size)
	number := h.open[class]
	if number == 0 {
		id, memory := h.pool.take()
		number = h.addPage(page{memory: memory, id: id, size: classSizes[class], firstFree: endOfList})
		h.link(number, class)
		h.stocks[class].slots += PageSize / int32(classSizes[class])
	}
	h.stocks[class].live++
	p := &h.pages[number]
	start := int(p.firstFree)
	if start == endOfList {
		start = int(p.untouched)
		p.untouched += p.size
	} else {
		p.firstFree = binary.LittleEndian.Uint16(p.memory[start+2:])
	}
	p.live++
	if p.full() {
		h.unlink(number, class)
	}
	h.used += int(p.size)
	end := start + int(p.size)
	return makeRef(number, start), p.memory[start:end:end]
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
	if p.live == 0 || p.memory[r.offset()] == 0 {
		panic("slab: item freed twice")
	}
	h.frees++
	if p.size == 0 {
		h.used, h.large = h.used-len(p.memory), h.large-len(p.memory)
		h.dropPage(number)
		return
	}
	class := classOf(int(p.size))
	if p.full() {
		h.link(number, class)
	}
	item := p.memory[r.offset():]
	item[0] = 0
	binary.LittleEndian.PutUint16(item[2:], p.firstFree)
	p.firstFree = uint16(r.offset())
	p.live--
	h.used -= int(p.size)
	// A class keeps its last open page until Compact, or one key set and
	// deleted in turn would visit the pool each time.
	if p.live == 0 && (p.prev != 0 || p.next != 0) {
		h.unlink(number, class)
		h.dropPage(number)
	}
	if h.stocks[class].live--; h.stocks[class].sparse(classSizes[class]) {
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
		for start, size := 0, int(p.size); start < int(p.untouched); start += size {
			if p.memory[start] != 0 && !yield(makeRef(uint32(number), start), p.memory[start:start+size]) {
				return
			}
		}
	}
}

// Release frees every item at once.
func (h *Heap) Release() {
	h.pool.putAll(h.pages)
	*h = Heap{pool: h.pool, pages: make([]page, 1), frees: h.frees + 1}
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
		h.stocks[classOf(int(p.size))].slots -= PageSize / int32(p.size)
	}
	h.held -= len(h.pages[number].memory)
	h.pages[number] = page{}
	h.spare = append(h.spare, number)
}

func (h *Heap) link(number uint32, class uint8) {
	head := h.open[class]
	h.pages[number].prev, h.pages[number].next = 0, head
	if head != 0 {
		h.pages[head].prev = number
	}
	h.open[class] = number
}

func (h *Heap) unlink(number uint32, class uint8) {
	p := &h.pages[number]
	if p.prev != 0 {
		h.pages[p.prev].next = p.next
	} else {
		h.open[class] = p.next
	}
	if p.next != 0 {
		h.pages[p.next].prev = p.prev
	}
	p.prev, p.next = 0, 0
}
