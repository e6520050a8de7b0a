package heap

import (
	"bytes"
	"math/bits"
	"slices"
)

const (
	// minSpan is the smallest run of free memory worth a trip to the host to get it.
	minSpan = 128
	// poison fills freed memory under stress. As an address or a length it is out of bounds.
	poison = 0xDB
	// markFuel is the cost of marking one object.
	markFuel = 10
)

// collector marks and sweeps. Marks are one bit for each live word, kept outside linear
// memory, so objects need no header and sweeping does not touch the dead.
type collector struct {
	// Stress makes a collection due after every allocation, and overwrites what it frees.
	Stress bool

	marks    []uint64
	gray     []Value
	weak     []weakTable
	modeKey  Value
	lastFree uint32 // RegFree after the last collection.
	lastUsed int
}

type weakTable struct {
	addr         uint32
	keys, values bool
}

// Roots is the owner's part in a collection.
type Roots interface {
	// MarkRoots calls Mark on each root.
	MarkRoots()
	// MarkHandle calls Mark on the values that the Go half of a live coroutine holds.
	MarkHandle(handle int)
	// SweepHandles releases the Go halves of objects that are not Live.
	SweepHandles()
}

// Due reports whether enough has been allocated to call Collect.
func (h *Heap) Due() bool {
	return h.used+h.external > h.threshold || h.Stress && (h.register(RegFree) != h.lastFree || h.used != h.lastUsed)
}

// Collect frees what the roots do not reach, and stops the run if the rest is over the limit.
func (h *Heap) Collect(roots Roots) {
	words := int(h.frontier-h.start)/Word/64 + 1
	h.marks = slices.Grow(h.marks[:0], words)[:words]
	clear(h.marks)
	h.gray, h.weak = h.gray[:0], h.weak[:0]
	h.modeKey, _ = h.Interned([]byte("__mode"))

	roots.MarkRoots()
	for len(h.gray) > 0 {
		v := h.gray[len(h.gray)-1]
		h.gray = h.gray[:len(h.gray)-1]
		h.scan(v, roots)
	}
	for _, t := range h.weak {
		h.clearWeak(t)
	}
	h.sweepInternTable()
	roots.SweepHandles()
	h.sweep()

	live := h.used + h.external
	if live > h.limit {
		panic(ErrMemory)
	}
	h.threshold = min(live+max(live, firstCollection), max(h.limit, live+h.limit/8))
	h.lastFree, h.lastUsed = h.register(RegFree), h.used
}

// Live reports whether the collection in progress has reached v.
func (h *Heap) Live(v Value) bool { return !v.isObject() || h.marked(v.Addr()) }

func (h *Heap) marked(addr uint32) bool {
	if addr < h.start {
		return true
	}
	i := (addr - h.start) / Word
	return h.marks[i/64]>>(i%64)&1 != 0
}

func (h *Heap) markBytes(addr uint32, size int) {
	if addr < h.start {
		return
	}
	for i, n := uint(addr-h.start)/Word, uint(size)/Word; n > 0; {
		run := min(n, 64-i%64)
		h.marks[i/64] |= ^uint64(0) >> (64 - run) << (i % 64)
		i, n = i+run, n-run
	}
}

// Mark keeps v and all that it reaches.
func (h *Heap) Mark(v Value) {
	if h.Live(v) {
		return
	}
	addr := v.Addr()
	if v.IsString() {
		h.markBytes(addr, stringSize(int(h.U32(addr+StringLength))))
		if interned := h.U32(addr + StringInterned); interned != 0 {
			h.Mark(Box(TagString, interned))
		}
		return
	}
	h.markBytes(addr, Word)
	h.gray = append(h.gray, v)
}

// MarkRange marks the values stored in [start, end).
func (h *Heap) MarkRange(start, end uint32) {
	for addr := start; addr < end; addr += Word {
		if v := h.Load(addr); v.isObject() {
			h.Mark(v)
		}
		if addr%windowSize == 0 {
			h.host.Charge(markFuel * windowSize / Word) // So that one huge table does not keep the core.
		}
	}
}

func (h *Heap) scan(v Value, roots Roots) {
	addr := v.Addr()
	h.host.Charge(markFuel)
	switch v.tag() {
	case TagCell:
		h.Mark(h.Load(addr))
	case TagTable:
		h.scanTable(addr)
	default:
		end := UpvalueAddr(v, int(h.mem[addr+ClosureCount]))
		h.markBytes(addr, int(end-addr))
		h.MarkRange(addr+ClosureUpvalues, end)
		if v.tag() == TagThread {
			roots.MarkHandle(h.Handle(v))
		}
	}
}

func (h *Heap) scanTable(t uint32) {
	array, extent := h.U32(t+TableArray), h.U32(t+TableExtent)
	entries, used := h.U32(t+TableEntries), h.U32(t+TableUsed)
	h.markBytes(t, TableHeader)
	h.markBytes(array, int(h.U32(t+TableSize))*Word)
	h.markBytes(entries, entriesSize(int(h.U32(t+TableCapacity))))
	h.host.Charge(int(extent + used/Word))

	weak := weakTable{addr: t}
	if meta := h.U32(t + TableMeta); meta != 0 {
		h.Mark(Box(TagTable, meta))
		if mode := h.getEntry(meta, h.modeKey); mode.IsString() {
			text := h.Bytes(mode)
			h.host.Charge(len(text) / Word)
			weak.keys, weak.values = bytes.IndexByte(text, 'k') >= 0, bytes.IndexByte(text, 'v') >= 0
		}
	}
	if !weak.keys && !weak.values {
		h.MarkRange(array, array+extent*Word)
		h.MarkRange(entries, entries+used)
		return
	}
	h.weak = append(h.weak, weak)
	for i := range extent {
		h.markUnlessWeak(h.Load(array+i*Word), weak.values)
	}
	for entry := entries; entry < entries+used; entry += EntrySize {
		h.markUnlessWeak(h.Load(entry), weak.keys)
		h.markUnlessWeak(h.Load(entry+EntryValue), weak.values)
	}
}

// markUnlessWeak treats strings as values, which weak tables never lose.
func (h *Heap) markUnlessWeak(v Value, weak bool) {
	if !weak || v.IsString() {
		h.Mark(v)
	}
}

func (h *Heap) clearWeak(weak weakTable) {
	t := weak.addr
	array := h.U32(t + TableArray)
	for i := range h.U32(t + TableExtent) {
		if !h.Live(h.Load(array + i*Word)) {
			h.Store(array+i*Word, Nil)
			h.setFlag(t, FlagHoles)
		}
	}
	entries := h.U32(t + TableEntries)
	for entry, end := entries, entries+h.U32(t+TableUsed); entry < end; entry += EntrySize {
		if !h.Live(h.Load(entry)) {
			h.Store(entry, tombstone)
			h.Store(entry+EntryValue, Nil)
		} else if !h.Live(h.Load(entry + EntryValue)) {
			h.Store(entry+EntryValue, Nil)
		}
	}
}

// sweepInternTable drops dead strings from the intern table, in place.
func (h *Heap) sweepInternTable() {
	table, mask := h.register(RegIntern), h.register(RegInternMask)
	h.markBytes(table, int(mask+1)*4)
	h.image = nil // The table may be the image's own.

	// Starting at an empty slot, each survivor can only move back towards its home.
	first := uint32(0)
	for h.U32(table+first*4) != 0 {
		first++
	}
	shifting := false
	for i := first; i <= first+mask; i++ {
		slot := table + (i&mask)*4
		addr := h.U32(slot)
		if addr == 0 {
			shifting = false
			continue
		}
		live := h.marked(addr)
		if live && !shifting {
			continue
		}
		shifting = true
		h.setU32(slot, 0)
		h.setRegister(RegInternRoom, h.register(RegInternRoom)+1)
		if live {
			h.reinsert(addr)
		}
	}
}

// sweep turns the unmarked runs of memory into free spans.
func (h *Heap) sweep() {
	h.small, h.large = h.small[:0], h.large[:0]
	h.setWindow(span{})
	h.used = int(h.frontier - h.start)
	for at := h.start; at < h.frontier; {
		free := span{start: h.nextWord(at, false)}
		free.end = h.nextWord(free.start, true)
		at = free.end
		if h.Stress {
			for i := free.start; i < free.end; i++ {
				h.mem[i] = poison
			}
		}
		switch {
		case free.end == h.frontier:
			h.frontier = free.start
		case free.size() >= windowSize:
			h.large = append(h.large, free)
		case free.size() >= minSpan:
			h.small = append(h.small, free)
		default:
			continue
		}
		h.used -= free.size()
	}
}

// nextWord returns the first address from addr on whose mark is as given, or the frontier.
func (h *Heap) nextWord(addr uint32, marked bool) uint32 {
	var flip uint64
	if !marked {
		flip = ^flip
	}
	for i := (addr - h.start) / Word; int(i/64) < len(h.marks); i = (i/64 + 1) * 64 {
		if rest := (h.marks[i/64] ^ flip) >> (i % 64); rest != 0 {
			return min(h.start+(i+uint32(bits.TrailingZeros64(rest)))*Word, h.frontier)
		}
	}
	return h.frontier
}
