// Package heap is the Go view of Lua's objects in a worker's linear memory: their layout, the
// allocator and the collector. Generated code works on the same bytes through the offsets
// exported here.
//
//	| registers | queue | libraries | script constants | Lua stack | objects ...
//	                    `--- images, never collected --'
//
// Objects never move. Allocation bumps a pointer through a window of free memory and never
// collects: the owner asks Due at points where every live value is on the Lua stack.
package heap

import (
	"encoding/binary"
	"errors"
)

// Addresses of the 32-bit registers that Go and WebAssembly share.
const (
	RegFree       = 8  // The next free byte of the allocation window.
	RegWindowEnd  = 12 // The end of the allocation window.
	RegIntern     = 16 // The address of the intern table.
	RegInternMask = 20 // Its number of slots, less one.
	RegInternRoom = 24 // How many more strings it takes before it must grow.
	RegPostponed  = 28 // The bytes in use of the queue of postponed calls.
	registersEnd  = 32
)

// mainClosure is the address of the running script's main function, which has no upvalues.
const mainClosure = registersEnd

// The place of the queue of postponed calls, which package core describes. It holds a few dozen.
const (
	PostponedStart = mainClosure + ClosureUpvalues
	PostponedSize  = 2 << 10
)

const (
	// Word is the size of a Value, and the alignment of every object.
	Word = 8
	// MaxLimit is the highest memory limit. The heap may span three times its limit, and
	// addresses must stay positive 32-bit integers.
	MaxLimit = 512 << 20
	// Slack is how far past the end of any object memory can be read, so that short loops need not count bytes.
	Slack = 4 * Word

	// windowSize is how much is handed to the bump allocator at a time, and so the error in accounting.
	windowSize = 32 << 10
	// largeObject is the size from which an object that misses the window is placed on
	// its own, so that the rest of the window is not wasted.
	largeObject = 512
	// firstCollection is the garbage that a run may make before the collector runs at all.
	firstCollection = 512 << 10
)

// ErrMemory is the panic value when a run passes its memory limit.
var ErrMemory = errors.New("script exceeded its memory limit")

// Host is what a Heap needs from its owner. Either method may panic to stop the run.
type Host interface {
	// Grow extends linear memory to at least size bytes and returns all of it.
	Grow(size int) []byte
	// Charge accounts for about this many nanoseconds of work.
	Charge(fuel int)
}

// A Heap allocates in one linear memory. It is not safe for concurrent use.
type Heap struct {
	mem       []byte
	registers *[PostponedStart]byte // The start of mem.
	host      Host
	seed      uint64

	libraryEnd uint32 // Tables below this address are read-only.
	image      *Image // The constants now in memory.
	start      uint32 // The first collectable address.
	frontier   uint32 // Everything from here on is free.
	small      []span // Free runs under a window's size.
	large      []span

	limit     int
	used      int // Live bytes at the last collection, and all handed out since.
	external  int // Bytes held outside linear memory on the run's behalf.
	threshold int

	collector
}

type span struct{ start, end uint32 }

func (s span) size() int { return int(s.end - s.start) }

// at returns size bytes of linear memory, in the form for which Go emits a single bounds check.
func (h *Heap) at(addr uint32, size int) []byte {
	return h.mem[addr : int(addr)+size : int(addr)+size]
}

// U32 reads 32 bits of linear memory.
func (h *Heap) U32(addr uint32) uint32 { return binary.LittleEndian.Uint32(h.at(addr, 4)) }

func (h *Heap) setU32(addr, n uint32) { binary.LittleEndian.PutUint32(h.at(addr, 4), n) }

func (h *Heap) register(addr int) uint32 { return binary.LittleEndian.Uint32(h.registers[addr:]) }

func (h *Heap) setRegister(addr int, n uint32) { binary.LittleEndian.PutUint32(h.registers[addr:], n) }

func (h *Heap) setMemory(mem []byte) { h.mem, h.registers = mem, (*[PostponedStart]byte)(mem) }

// Load reads the value at addr.
func (h *Heap) Load(addr uint32) Value {
	return Value(binary.LittleEndian.Uint64(h.at(addr, Word)))
}

// Store writes the value at addr.
func (h *Heap) Store(addr uint32, v Value) {
	binary.LittleEndian.PutUint64(h.at(addr, Word), uint64(v))
}

// Range returns a view of linear memory. Writes to it are lost once the heap allocates.
func (h *Heap) Range(start, end uint32) []byte { return h.mem[start:end:end] }

// HasPostponed reports whether calls wait in the queue.
func (h *Heap) HasPostponed() bool { return h.register(RegPostponed) != 0 }

// TakePostponed empties the queue of postponed calls, and returns where its records end.
func (h *Heap) TakePostponed() (end uint32) {
	end = PostponedStart + h.register(RegPostponed)
	h.setRegister(RegPostponed, 0)
	return end
}

// Size returns the size of linear memory.
func (h *Heap) Size() int { return len(h.mem) }

// Used returns the bytes in use, garbage included.
func (h *Heap) Used() int { return h.used + h.external - h.room() }

// Hold counts n bytes held outside linear memory against the limit; a negative n gives them back.
func (h *Heap) Hold(n int) {
	h.Require(n)
	h.external += n
}

// Require stops the run if n more bytes cannot fit. Garbage may fill the heap to twice the
// limit, since it cannot be collected here; Collect holds live data to the limit itself.
func (h *Heap) Require(n int) {
	if n > h.limit || n > 0 && h.used+h.external+n > 2*h.limit+windowSize {
		panic(ErrMemory)
	}
}

// room returns the bytes that are left of the allocation window.
func (h *Heap) room() int { return int(h.register(RegWindowEnd) - h.register(RegFree)) }

// bump is Alloc for a size that there is room for.
func (h *Heap) bump(size int) uint32 {
	addr := h.register(RegFree)
	h.setRegister(RegFree, addr+uint32(size))
	return addr
}

// Alloc returns the address of size uninitialised bytes. Size must be a multiple of Word.
func (h *Heap) Alloc(size int) uint32 {
	if size > h.room() {
		return h.allocOutsideWindow(size)
	}
	return h.bump(size)
}

func (h *Heap) allocOutsideWindow(size int) uint32 {
	h.Require(size)
	if size >= largeObject {
		h.host.Charge(size / Word)
		h.used += size
		return h.take(size, size).start
	}
	var window span
	for window.size() < size && len(h.small) > 0 {
		window, h.small = h.small[len(h.small)-1], h.small[:len(h.small)-1]
	}
	if window.size() < size {
		window = h.take(size, windowSize)
	}
	h.used += window.size()
	h.setWindow(span{window.start + uint32(size), window.end})
	return window.start
}

func (h *Heap) setWindow(w span) {
	h.setRegister(RegFree, w.start)
	h.setRegister(RegWindowEnd, w.end)
}

// take returns between least and most free bytes: the first fit, else fresh memory.
func (h *Heap) take(least, most int) span {
	for i := range h.large {
		if free := &h.large[i]; free.size() >= least {
			taken := span{free.start, free.start + uint32(min(most, free.size()))}
			free.start = taken.end
			return taken
		}
	}
	end := int(h.frontier) + most
	if ceiling := int(h.start) + 3*h.limit + 2*windowSize; end > ceiling {
		panic(ErrMemory) // The free memory is in pieces too small to use.
	} else if end+Slack > len(h.mem) {
		h.setMemory(h.host.Grow(min(end+end/2, ceiling) + Slack))
	}
	taken := span{h.frontier, uint32(end)}
	h.frontier = taken.end
	return taken
}
