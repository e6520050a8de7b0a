package heap

import (
	"encoding/binary"
	"math/bits"
)

const (
	// maxArrayBits bounds the array of a table as Lua 5.1 does.
	maxArrayBits = 26
	maxArraySize = 1 << maxArrayBits
)

// keyCensus counts a table's keys. Class b holds the integers in (2^(b-1), 2^b].
type keyCensus struct {
	classes  [maxArrayBits + 1]int
	integers int
	total    int
}

func (c *keyCensus) add(key int) {
	c.total++
	if key != 0 {
		c.classes[bits.Len(uint(key-1))]++
		c.integers++
	}
}

// addRange counts the keys 1..n.
func (c *keyCensus) addRange(n int) {
	c.total += n
	c.integers += n
	for b, below := 0, 0; below < n; b, below = b+1, 1<<b {
		c.classes[b] += min(n, 1<<b) - below
	}
}

// arraySize returns the largest power of two that would be more than half full, and its number of keys.
func (c *keyCensus) arraySize() (size, keys int) {
	sum := 0
	for b := 0; b <= maxArrayBits && 1<<b/2 < c.integers; b++ {
		if sum += c.classes[b]; c.classes[b] > 0 && sum > 1<<b/2 {
			size, keys = 1<<b, sum
		}
	}
	return size, keys
}

// rehash sizes both parts of a table, whose entries are all taken, for its keys and one more.
func (h *Heap) rehash(table, newKey Value) {
	t := table.Addr()
	var census keyCensus
	array, extent := h.U32(t+TableArray), h.U32(t+TableExtent)
	if h.U32(t+TableFlags)&FlagHoles == 0 {
		census.addRange(int(extent))
	} else {
		h.host.Charge(int(extent))
		for i := range extent {
			if h.Load(array+i*Word) != Nil {
				census.add(int(i) + 1)
			}
		}
	}
	removed := false
	entries, used := h.U32(t+TableEntries), h.U32(t+TableUsed)
	for rest := h.Range(entries, entries+used); len(rest) >= EntrySize; rest = rest[EntrySize:] {
		if key, v := pairIn(rest); v == Nil {
			removed = true
		} else {
			census.add(arrayKey(key))
		}
	}
	census.add(arrayKey(newKey))

	size, inArray := census.arraySize()
	rest := census.total - inArray
	if removed && rest*EntrySize > MaxUnindexed {
		rest += rest / 2 // Or a full table whose keys come and go would be resized at every step.
	}
	h.resize(table, size, rest)
}

// GrowArray makes the array of t cover the keys 1..size.
func (h *Heap) GrowArray(t Value, size int) {
	if size > int(h.U32(t.Addr()+TableSize)) {
		h.resize(t, size, int(h.U32(t.Addr()+TableCapacity))/EntrySize)
	}
}

func (h *Heap) resize(table Value, size, entryCount int) {
	t := table.Addr()
	oldArray, oldExtent := h.U32(t+TableArray), h.U32(t+TableExtent)
	oldEntries, oldUsed := h.U32(t+TableEntries), h.U32(t+TableUsed)

	kept := min(oldExtent, uint32(size))
	if size != int(h.U32(t+TableSize)) {
		array := h.Alloc(size * Word)
		copy(h.mem[array:], h.Range(oldArray, oldArray+kept*Word))
		h.setU32(t+TableArray, array)
		h.setU32(t+TableSize, uint32(size))
		h.setU32(t+TableExtent, kept)
	}
	capacity := CapacityFor(entryCount)
	entries := h.Alloc(entriesSize(capacity))
	h.setEntries(t, entries, capacity)
	h.host.Charge(int(oldUsed) / 2)

	var flags uint32
	moved := h.Range(entries, entries+uint32(capacity))[:0]
	for old := h.Range(oldEntries, oldEntries+oldUsed); len(old) >= EntrySize; old = old[EntrySize:] {
		key, v := pairIn(old)
		if v == Nil {
			continue
		}
		if key.IsNumber() {
			if i := arrayKey(key); i != 0 && i <= size {
				h.SetInt(table, i, v)
				continue
			}
			flags = FlagNumberKeys
		}
		moved = append(moved, old[:EntrySize]...)
	}
	h.setU32(t+TableUsed, uint32(len(moved)))
	h.setU32(t+TableFlags, h.U32(t+TableFlags)&^FlagNumberKeys|flags)
	if capacity > MaxUnindexed {
		h.buildIndex(entries, uint32(len(moved)), uint32(capacity))
	}

	for i := kept; i < oldExtent; i++ {
		if v := h.Load(oldArray + i*Word); v != Nil {
			h.SetInt(table, int(i)+1, v)
		}
	}
	h.recheckHoles(t)
}

// pairIn returns the key and value of the first of some entries.
func pairIn(entries []byte) (key, v Value) {
	return Value(binary.LittleEndian.Uint64(entries)), Value(binary.LittleEndian.Uint64(entries[EntryValue:]))
}

// buildIndex fills the empty index that follows the entries. Their keys are distinct, so none is compared.
func (h *Heap) buildIndex(entries, used, capacity uint32) {
	index, mask := h.mem[entries+capacity:], capacity/2-4
	for entry := entries; entry < entries+used; entry += EntrySize {
		i := uint32(h.mix(uint64(h.Load(entry)))) & mask
		for binary.LittleEndian.Uint32(index[i:]) != 0 {
			i = (i + 4) & mask
		}
		binary.LittleEndian.PutUint32(index[i:], entry)
	}
}

// recheckHoles clears the holes flag of an array whose holes have been filled.
func (h *Heap) recheckHoles(t uint32) {
	flags := h.U32(t + TableFlags)
	if flags&FlagHoles == 0 {
		return
	}
	array := h.U32(t + TableArray)
	for i := range h.U32(t + TableExtent) {
		if h.Load(array+i*Word) == Nil {
			return
		}
	}
	h.setU32(t+TableFlags, flags&^FlagHoles)
}
