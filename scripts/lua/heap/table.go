package heap

import (
	"encoding/binary"
	"math/bits"
)

// A table has an array for the keys 1..size and a list of entries for the rest:
//
//	| array | extent | size | metatable | entries | used | capacity | flags |
//	0       4        8      12          16        20     24         28
//
// Array slots from extent on count as nil and are not initialised. Entries are (key, value)
// pairs in order of insertion; a removed one keeps its key until the table is resized. A few
// entries are searched in turn. More are followed in memory by an index of 32-bit entry
// addresses, twice as many as the capacity and probed linearly.
//
// The two parts are sized at the same moments and by the same rule as in Lua 5.1, because
// the border that # finds in an array with holes depends on it.
const (
	TableArray    = 0
	TableExtent   = 4
	TableSize     = 8
	TableMeta     = 12
	TableEntries  = 16
	TableUsed     = 20 // In bytes.
	TableCapacity = 24 // In bytes; a power of two, or 0.
	TableFlags    = 28
	TableHeader   = 32

	EntrySize  = 16
	EntryValue = 8
	// MaxUnindexed is the largest capacity, in bytes, that has no index.
	MaxUnindexed = 8 * EntrySize

	FlagHoles      = 1 // A slot below the extent may be nil.
	FlagNumberKeys = 2 // An entry's key may be a number.
)

// NewTable makes a table with room for the keys 1..size and for entries other keys.
func (h *Heap) NewTable(size, entries int) Value {
	h.Require(max(size, entries))
	capacity := CapacityFor(entries)
	t := h.Alloc(TableHeader + size*Word + entriesSize(capacity))
	h.initTable(t, size, 0)
	if capacity > 0 {
		h.setEntries(t, t+TableHeader+uint32(size)*Word, capacity)
	}
	return Box(TagTable, t)
}

func (h *Heap) header(t uint32) *[TableHeader]byte { return (*[TableHeader]byte)(h.at(t, TableHeader)) }

func (h *Heap) initTable(t uint32, size, extent int) {
	header := h.header(t)
	binary.LittleEndian.PutUint64(header[TableArray:], uint64(t+TableHeader)|uint64(extent)<<32)
	binary.LittleEndian.PutUint64(header[TableSize:], uint64(size))
	clear(header[TableEntries:])
}

// CapacityFor returns the capacity, in bytes, of a table that is to hold n entries.
func CapacityFor(n int) int {
	if n == 0 {
		return 0
	}
	return EntrySize << bits.Len(uint(n-1))
}

// entriesSize returns the bytes that entries of this capacity take, with their index.
func entriesSize(capacity int) int {
	if capacity <= MaxUnindexed {
		return capacity
	}
	return capacity + capacity/2
}

func (h *Heap) setEntries(t, entries uint32, capacity int) {
	h.setU32(t+TableEntries, entries)
	h.setU32(t+TableUsed, 0)
	h.setU32(t+TableCapacity, uint32(capacity))
	clear(h.Range(entries+uint32(capacity), entries+uint32(entriesSize(capacity))))
}

// ReadOnly reports whether t belongs to the libraries.
func (h *Heap) ReadOnly(t Value) bool { return t.Addr() < h.libraryEnd }

// Metatable returns the metatable of the table t, or Nil.
func (h *Heap) Metatable(t Value) Value {
	if addr := h.U32(t.Addr() + TableMeta); addr != 0 {
		return Box(TagTable, addr)
	}
	return Nil
}

// SetMetatable sets the metatable of t to a table or Nil.
func (h *Heap) SetMetatable(t, meta Value) {
	if meta == Nil {
		meta = 0
	}
	h.setU32(t.Addr()+TableMeta, meta.Addr())
}

func (h *Heap) setFlag(t, flag uint32) { h.setU32(t+TableFlags, h.U32(t+TableFlags)|flag) }

// arrayKey returns key as an integer if it could index an array, else 0.
func arrayKey(key Value) int {
	if f := key.Float(); f >= 1 && f <= maxArraySize && f == float64(int(f)) {
		return int(f)
	}
	return 0
}

// canonical returns the one form in which a key is stored.
func (h *Heap) canonical(key Value) Value {
	switch {
	case key.IsString():
		return h.Intern(key)
	case key == 1<<63: // Negative zero.
		return 0
	}
	return key
}

// find returns the address of the entry for a canonical key, or 0. In an indexed table it also
// returns the index slot at which the search ended.
func (h *Heap) find(t uint32, key Value) (entry, slot uint32) {
	entries, capacity := h.U32(t+TableEntries), h.U32(t+TableCapacity)
	if capacity <= MaxUnindexed {
		for entry, end := entries, entries+h.U32(t+TableUsed); entry < end; entry += EntrySize {
			if h.Load(entry) == key {
				return entry, 0
			}
		}
		return 0, 0
	}
	for i := uint32(h.mix(uint64(key))); ; i += 4 {
		slot = entries + capacity + i&(capacity/2-4)
		if entry = h.U32(slot); entry == 0 || h.Load(entry) == key {
			return entry, slot
		}
	}
}

// ValueAddr returns the address at which t holds the value of a string key, or 0.
func (h *Heap) ValueAddr(t, key Value) uint32 {
	if entry, _ := h.find(t.Addr(), h.Intern(key)); entry != 0 {
		return entry + EntryValue
	}
	return 0
}

func (h *Heap) getEntry(t uint32, key Value) Value {
	if entry, _ := h.find(t, key); entry != 0 {
		return h.Load(entry + EntryValue)
	}
	return Nil
}

// Get returns t[key], without metamethods.
func (h *Heap) Get(t, key Value) Value {
	if i := arrayKey(key); i != 0 {
		return h.GetInt(t, i)
	}
	return h.getEntry(t.Addr(), h.canonical(key))
}

// GetInt returns t[i], without metamethods.
func (h *Heap) GetInt(t Value, i int) Value {
	if uint(i-1) < uint(h.U32(t.Addr()+TableExtent)) {
		return h.Load(h.U32(t.Addr()+TableArray) + uint32(i-1)*Word)
	}
	if h.U32(t.Addr()+TableFlags)&FlagNumberKeys == 0 {
		return Nil
	}
	return h.getEntry(t.Addr(), Int(i))
}

// Set does t[key] = v, without metamethods. The key must be neither nil nor NaN.
func (h *Heap) Set(t, key, v Value) {
	if i := arrayKey(key); i != 0 {
		h.SetInt(t, i, v)
		return
	}
	h.setEntry(t, h.canonical(key), v)
}

// SetInt does t[i] = v, without metamethods.
func (h *Heap) SetInt(table Value, i int, v Value) {
	t := table.Addr()
	if uint(i-1) >= uint(h.U32(t+TableSize)) {
		h.setEntry(table, Int(i), v)
		return
	}
	array, extent, at := h.U32(t+TableArray), h.U32(t+TableExtent), uint32(i-1)
	switch {
	case v != Nil && at >= extent:
		if at > extent {
			h.setFlag(t, FlagHoles)
			for gap := extent; gap < at; gap++ {
				h.Store(array+gap*Word, Nil)
			}
		}
		h.setU32(t+TableExtent, at+1)
	case v == Nil && at+1 == extent:
		h.setU32(t+TableExtent, at)
	case v == Nil && at < extent:
		h.setFlag(t, FlagHoles)
	}
	h.Store(array+at*Word, v)
}

// setEntry stores under a canonical key that is outside the array. As in Lua 5.1,
// a new key takes an entry even if its value is nil.
func (h *Heap) setEntry(table, key, v Value) {
	t := table.Addr()
	entry, slot := h.find(t, key)
	if entry == 0 {
		used := h.U32(t + TableUsed)
		if used == h.U32(t+TableCapacity) {
			h.rehash(table, key)
			h.Set(table, key, v)
			return
		}
		entry = h.U32(t+TableEntries) + used
		h.setU32(t+TableUsed, used+EntrySize)
		h.Store(entry, key)
		if slot != 0 {
			h.setU32(slot, entry)
		}
		if key.IsNumber() {
			h.setFlag(t, FlagNumberKeys)
		}
	}
	h.Store(entry+EntryValue, v)
}

// Len returns the border of t that Lua 5.1 would find.
func (h *Heap) Len(t Value) int {
	extent, size := int(h.U32(t.Addr()+TableExtent)), int(h.U32(t.Addr()+TableSize))
	if h.U32(t.Addr()+TableFlags) == 0 {
		return extent
	}
	present, absent := 0, size
	if size == 0 || h.GetInt(t, size) != Nil {
		for present, absent = size, size+1; h.GetInt(t, absent) != Nil; absent *= 2 {
			if present = absent; present > maxArraySize {
				return h.firstBorder(t) // Someone set the powers of two.
			}
		}
	}
	for absent-present > 1 {
		if middle := (present + absent) / 2; h.GetInt(t, middle) == Nil {
			absent = middle
		} else {
			present = middle
		}
	}
	return present
}

func (h *Heap) firstBorder(t Value) int {
	n := 0
	for h.GetInt(t, n+1) != Nil {
		n++
	}
	h.host.Charge(n)
	return n
}

// A Cursor is a position in a traversal, which starts at 0. It is an array index,
// or InEntries plus an offset among the entries.
type Cursor uint32

// InEntries marks a cursor that has passed the array.
const InEntries Cursor = 1 << 31

// Next returns the first pair at or after c and the cursor that follows it. At the end the key is Nil.
func (h *Heap) Next(table Value, c Cursor) (key, v Value, next Cursor) {
	t := table.Addr()
	if c < InEntries {
		for array, extent := h.U32(t+TableArray), Cursor(h.U32(t+TableExtent)); c < extent; c++ {
			if v := h.Load(array + uint32(c)*Word); v != Nil {
				return Int(int(c) + 1), v, c + 1
			}
			h.host.Charge(2)
		}
		c = InEntries
	}
	for entries, end := h.U32(t+TableEntries), InEntries+Cursor(h.U32(t+TableUsed)); c < end; c += EntrySize {
		entry := entries + uint32(c-InEntries)
		if v := h.Load(entry + EntryValue); v != Nil {
			return h.Load(entry), v, c + EntrySize
		}
		h.host.Charge(2)
	}
	return Nil, Nil, c
}

// After returns the cursor that follows key, and whether the table knows the key.
func (h *Heap) After(t, key Value) (Cursor, bool) {
	if key == Nil {
		return 0, true
	}
	if i := arrayKey(key); i != 0 && i <= int(h.U32(t.Addr()+TableSize)) {
		return Cursor(i), true
	}
	entry, _ := h.find(t.Addr(), h.canonical(key))
	return InEntries + Cursor(entry-h.U32(t.Addr()+TableEntries)+EntrySize), entry != 0
}
