package heap

import (
	"encoding/binary"
)

// This file has the short cuts of library functions that make or read many small objects in a row.

// firstBytes returns the first n bytes of a word, for n up to its size.
func firstBytes(word []byte, n int) uint64 {
	return binary.LittleEndian.Uint64(word) & shortMasks[n][0]
}

// shortMasks keep the first n bytes of two words.
var shortMasks = func() (masks [shortText + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-Word, 0)) - 1}
	}
	return masks
}()

// shortText is the longest text that is handled as two words, with no loop and no call.
const shortText = 2 * Word

// isShort reports whether text is short, and lies in a buffer from which both words can be read.
func isShort(text []byte) bool { return len(text) <= shortText && cap(text) >= shortText }

func shortWords(text []byte) (first, second uint64) {
	words, masks := text[:shortText], &shortMasks[len(text)]
	return binary.LittleEndian.Uint64(words) & masks[0], binary.LittleEndian.Uint64(words[Word:]) & masks[1]
}

// LooseBytes is Bytes with a capacity that takes in the memory after the string, so that it can be read by words.
func (h *Heap) LooseBytes(s Value) []byte {
	start := s.Addr() + StringBytes
	return h.mem[start : start+h.U32(s.Addr()+StringLength)]
}

// HasRoom reports whether a string of n bytes, or an array of that size, fits
// the allocation window together with a few words more. Making it then cannot stop the run.
func (h *Heap) HasRoom(n int) bool { return n+4*TableHeader <= h.room() }

// NewBytes is NewString.
func (h *Heap) NewBytes(text []byte) Value {
	n := len(text)
	if h.room() < StringBytes+shortText+n {
		return NewString(h, text)
	}
	addr := h.bump(stringSize(n))
	var first, second uint64
	switch {
	case n > shortText:
		copy(h.initString(addr, n), text)
		return Box(TagString, addr)
	case isShort(text):
		first, second = shortWords(text)
	case n > Word: // From here on the loads overlap, and so stay within text.
		first, second = binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[n-Word:])>>(8*(shortText-n)&63)
	case n >= 4:
		first = uint64(binary.LittleEndian.Uint32(text)) | uint64(binary.LittleEndian.Uint32(text[n-4:]))<<(8*(n-4))
	case n > 0:
		first = uint64(text[0]) | uint64(text[n>>1])<<(8*(n>>1)) | uint64(text[n-1])<<(8*(n-1))
	}
	object := (*[StringBytes + shortText]byte)(h.at(addr, StringBytes+shortText))
	binary.LittleEndian.PutUint64(object[StringLength:], uint64(len(text)))
	binary.LittleEndian.PutUint64(object[StringInterned:], 0)
	binary.LittleEndian.PutUint64(object[StringBytes:], first)
	binary.LittleEndian.PutUint64(object[StringBytes+Word:], second)
	return Box(TagString, addr)
}

// NewKey is InternBytes.
func (h *Heap) NewKey(text []byte) Value {
	if !isShort(text) || len(text) == 0 || h.register(RegInternRoom) == 0 {
		return h.InternBytes(text)
	}
	first, second := shortWords(text)
	state := h.mix((h.seed + uint64(len(text))) ^ first)
	if len(text) > Word {
		state = h.mix(state ^ second)
	}
	hash, table, mask := uint32(state), h.register(RegIntern), h.register(RegInternMask)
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
	for _, v := range values {
		h.Store(addr, v)
		addr += Word
	}
}

// Slots are the elements of a new array that have yet to get their values. The collector must not run before they all have.
type Slots struct{ next, end uint32 }

// Full reports whether every element has its value.
func (s *Slots) Full() bool { return s.next == s.end }

// NewBlankArray makes an array of n elements, for Fill.
func (h *Heap) NewBlankArray(n int) (Value, Slots) {
	t := h.Alloc(TableHeader + n*Word)
	h.initTable(t, n, n)
	return Box(TagTable, t), Slots{t + TableHeader, t + TableHeader + uint32(n)*Word}
}

// Fill gives the next element its value, which must not be Nil.
func (h *Heap) Fill(s *Slots, v Value) {
	h.Store(s.next, v)
	s.next += Word
}

// NewStringArray makes an array of copies of items.
func (h *Heap) NewStringArray(items [][]byte) Value {
	t, slots := h.NewBlankArray(len(items))
	for _, item := range items {
		h.Fill(&slots, h.NewBytes(item))
	}
	return t
}

// Texts views the values from addr on, one for each of texts, and leaves out those that
// are no strings. It returns the sum of the lengths, and whether all were strings.
func (h *Heap) Texts(texts [][]byte, addr uint32) (size int, all bool) {
	all = true
	for i := range texts {
		if v := h.Load(addr + uint32(i)*Word); v.IsString() {
			text := h.Bytes(v)
			texts[i], size = text, size+len(text)
		} else {
			all = false
		}
	}
	return size, all
}

// NewField makes a table with one field, whose key is an interned string.
func (h *Heap) NewField(key, v Value) Value {
	t := h.newRecord(1)
	h.Store(t+TableHeader, key)
	h.Store(t+TableHeader+EntryValue, v)
	return Box(TagTable, t)
}

// newRecord returns the address of a table of a few entries, which follow its header and have yet to be written.
func (h *Heap) newRecord(entries int) uint32 {
	capacity := CapacityFor(entries)
	t := h.Alloc(TableHeader + capacity)
	h.initTable(t, 0, 0)
	binary.LittleEndian.PutUint64(h.header(t)[TableEntries:], uint64(t+TableHeader)|uint64(entries*EntrySize)<<32)
	binary.LittleEndian.PutUint32(h.header(t)[TableCapacity:], uint32(capacity))
	return t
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
	addr := h.newRecord(len(pairs) / 2)
	h.storeAll(addr+TableHeader, pairs)
	return Box(TagTable, addr), true
}

// View returns the bytes of a table's array and of its entries, and whether a value in the array may be Nil.
func (h *Heap) View(t Value) (array, entries []byte, holes bool) {
	header := h.header(t.Addr())
	field := func(offset int) uint32 { return binary.LittleEndian.Uint32(header[offset:]) }
	return h.at(field(TableArray), int(field(TableExtent))*Word),
		h.at(field(TableEntries), int(field(TableUsed))),
		field(TableFlags)&FlagHoles != 0
}

// List returns the bytes of a table's array, if its keys are known to be just 1 to some number.
func (h *Heap) List(t Value) (array []byte, ok bool) {
	header := h.header(t.Addr())
	field := func(offset int) uint32 { return binary.LittleEndian.Uint32(header[offset:]) }
	if field(TableUsed)|field(TableFlags)&FlagHoles != 0 {
		return nil, false
	}
	return h.at(field(TableArray), int(field(TableExtent))*Word), true
}

// SoleField returns the value of a table that has an entry for an interned key and nothing else, or Nil.
func (h *Heap) SoleField(t, key Value) Value {
	array, entries, _ := h.View(t)
	if len(array) != 0 || len(entries) != EntrySize || Value(binary.LittleEndian.Uint64(entries)) != key {
		return Nil
	}
	return Value(binary.LittleEndian.Uint64(entries[EntryValue:]))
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
