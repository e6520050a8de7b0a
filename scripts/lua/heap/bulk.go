package heap

import (
	"encoding/binary"
)

// This file has the short cuts of library functions that make or read many small objects in a row.

// firstBytes returns the first n bytes of a word, or all of it or none if n is out of range.
func firstBytes(word []byte, n int) uint64 {
	return binary.LittleEndian.Uint64(word) &^ (^uint64(0) << (8 * uint(max(n, 0))))
}

// shortText is the longest text that is handled as two words, with no loop and no call.
const shortText = 2 * Word

// isShort reports whether text is short, and lies in a buffer from which both words can be read.
func isShort(text []byte) bool { return len(text) <= shortText && cap(text) >= shortText }

func shortWords(text []byte) (first, second uint64) {
	return firstBytes(text[:Word], len(text)), firstBytes(text[Word:shortText], len(text)-Word)
}

// LooseBytes is Bytes with a capacity that takes in the memory after the string, so that it can be read by words.
func (h *Heap) LooseBytes(s Value) []byte {
	start := s.Addr() + StringBytes
	return h.mem[start : start+h.U32(s.Addr()+StringLength)]
}

// NewBytes is NewString.
func (h *Heap) NewBytes(text []byte) Value {
	if v, ok := h.TryNewBytes(text); ok {
		return v
	}
	return NewString(h, text)
}

// TryNewBytes is NewBytes if the string fits the allocation window.
func (h *Heap) TryNewBytes(text []byte) (v Value, ok bool) {
	registers := (*[registersEnd]byte)(h.mem)
	addr := binary.LittleEndian.Uint32(registers[RegFree:])
	if int(binary.LittleEndian.Uint32(registers[RegWindowEnd:])-addr) < StringBytes+shortText+len(text) {
		return Nil, false
	}
	binary.LittleEndian.PutUint32(registers[RegFree:], addr+uint32(stringSize(len(text))))
	if !isShort(text) {
		copy(h.initString(addr, len(text)), text)
		return Box(TagString, addr), true
	}
	first, second := shortWords(text)
	object := (*[StringBytes + shortText]byte)(h.at(addr, StringBytes+shortText))
	binary.LittleEndian.PutUint64(object[StringLength:], uint64(len(text)))
	binary.LittleEndian.PutUint64(object[StringInterned:], 0)
	binary.LittleEndian.PutUint64(object[StringBytes:], first)
	binary.LittleEndian.PutUint64(object[StringBytes+Word:], second)
	return Box(TagString, addr), true
}

// NewKey is InternBytes.
func (h *Heap) NewKey(text []byte) Value {
	if !isShort(text) || len(text) == 0 || h.U32(RegInternRoom) == 0 {
		return h.InternBytes(text)
	}
	first, second := shortWords(text)
	state := h.mix((h.seed + uint64(len(text))) ^ first)
	if len(text) > Word {
		state = h.mix(state ^ second)
	}
	hash, table, mask := uint32(state), h.U32(RegIntern), h.U32(RegInternMask)
	for i := hash; ; i++ {
		slot := table + (i&mask)*4
		addr := h.U32(slot)
		if addr == 0 {
			return h.enter(h.NewBytes(text).Addr(), hash, slot)
		}
		if uint64(h.Load(addr+StringLength)) == uint64(hash)<<32|uint64(len(text)) && uint64(h.Load(addr+StringBytes)) == first &&
			(len(text) <= Word || uint64(h.Load(addr+StringBytes+Word)) == second) {
			return Box(TagString, addr)
		}
	}
}

func (h *Heap) storeAll(addr uint32, values []Value) {
	slots := h.at(addr, len(values)*Word)
	for i, v := range values {
		binary.LittleEndian.PutUint64(slots[i*Word:i*Word+Word:i*Word+Word], uint64(v))
	}
}

// NewArray makes an array of values, none of them Nil, with room for size.
func (h *Heap) NewArray(values []Value, size int) Value {
	t := h.Alloc(TableHeader + size*Word)
	h.initTable(t, size, len(values))
	h.storeAll(t+TableHeader, values)
	return Box(TagTable, t)
}

// NewSmallRecord makes a table of alternating keys and values,
// if there are few of them and the keys are distinct interned strings.
func (h *Heap) NewSmallRecord(pairs []Value) (t Value, ok bool) {
	if len(pairs)*Word > MaxUnindexed {
		return Nil, false
	}
	for i := 0; i < len(pairs); i += 2 {
		key := pairs[i]
		if !key.IsString() || h.U32(key.Addr()+StringInterned) != key.Addr() {
			return Nil, false
		}
		for earlier := 0; earlier < i; earlier += 2 {
			if pairs[earlier] == key {
				return Nil, false
			}
		}
	}
	capacity := CapacityFor(len(pairs) / 2)
	addr := h.Alloc(TableHeader + capacity)
	h.initTable(addr, 0, 0)
	h.setU32(addr+TableEntries, addr+TableHeader)
	h.setU32(addr+TableUsed, uint32(len(pairs)*Word))
	h.setU32(addr+TableCapacity, uint32(capacity))
	h.storeAll(addr+TableHeader, pairs)
	return Box(TagTable, addr), true
}

// View returns the bytes of a table's array and of its entries, and whether a value in the array may be Nil.
func (h *Heap) View(t Value) (array, entries []byte, holes bool) {
	header := h.at(t.Addr(), TableHeader)
	field := func(offset int) uint32 { return binary.LittleEndian.Uint32(header[offset:]) }
	return h.at(field(TableArray), int(field(TableExtent))*Word),
		h.at(field(TableEntries), int(field(TableUsed))),
		field(TableFlags)&FlagHoles != 0
}

// Shift moves the elements first to last of a table up by one place or, with a step of -1, down. It
// does so only if they and the place that they move into are all in an array that has no holes.
func (h *Heap) Shift(t Value, first, last, step int) bool {
	array, _, holes := h.View(t)
	if holes || first > last || min(first, first+step) < 1 || max(last, last+step) > len(array)/Word {
		return false
	}
	h.host.Charge(last - first)
	copy(array[(first-1+step)*Word:], array[(first-1)*Word:last*Word])
	return true
}
