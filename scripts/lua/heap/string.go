package heap

import (
	"bytes"
	"encoding/binary"
)

// A string is immutable, and padded with zeros to whole words:
//
//	| length | hash | interned | hint | tag | bytes ...
//	0        4      8          12     14    16
//
// Making a string does not hash it. It is interned when first used as a table key, so tables
// compare keys as plain words.
const (
	StringLength   = 0
	StringHash     = 4  // Set only in an interned string.
	StringInterned = 8  // The interned string with these bytes, perhaps this one; 0 if not yet known.
	StringHint     = 12 // The offset among a table's entries at which this key was last found.
	stringTag      = 14
	StringBytes    = 16

	// MixMultiplier is the second multiplier of the hash; the first is the secret seed.
	MixMultiplier = 0x9E3779B97F4A7C15
)

func stringSize(length int) int { return StringBytes + (length+Word-1)&^(Word-1) }

// AllocString makes a string of n bytes, which the caller fills before the next allocation.
func (h *Heap) AllocString(n int) (Value, []byte) {
	h.Require(n)
	addr := h.Alloc(stringSize(n))
	return Box(TagString, addr), h.initString(addr, n)
}

func (h *Heap) initString(addr uint32, n int) []byte {
	size := stringSize(n)
	object := h.mem[addr : int(addr)+size]
	binary.LittleEndian.PutUint64(object[size-Word:], 0)
	binary.LittleEndian.PutUint64(object, uint64(n))
	binary.LittleEndian.PutUint64(object[StringInterned:], 0)
	return object[StringBytes : StringBytes+n : StringBytes+n]
}

// NewString makes a string with a copy of text.
func NewString[T string | []byte](h *Heap, text T) Value {
	v, body := h.AllocString(len(text))
	copy(body, text)
	return v
}

// Bytes returns a read-only view of the string s.
func (h *Heap) Bytes(s Value) []byte {
	start := s.Addr() + StringBytes
	return h.Range(start, start+h.U32(s.Addr()+StringLength))
}

// Tag returns the number given to s by SetTag, or 0.
func (h *Heap) Tag(s Value) uint16 { return binary.LittleEndian.Uint16(h.at(s.Addr()+stringTag, 2)) }

// SetTag attaches a number to the string s.
func (h *Heap) SetTag(s Value, tag uint16) {
	binary.LittleEndian.PutUint16(h.mem[s.Addr()+stringTag:], tag)
}

// Equal reports whether a and b are equal, without metamethods.
func (h *Heap) Equal(a, b Value) bool {
	switch {
	case a.IsNumber():
		return a.Float() == b.Float()
	case a != b && a.IsString() && b.IsString():
		x, y := h.Bytes(a), h.Bytes(b)
		h.host.Charge(min(len(x), len(y)) / Word)
		return bytes.Equal(x, y)
	}
	return a == b
}

// mix scrambles a word under the secret seed, so that strangers cannot plan collisions.
func (h *Heap) mix(x uint64) uint64 {
	x *= h.seed
	x = (x ^ x>>32) * MixMultiplier
	return x ^ x>>32
}

func (h *Heap) hash(text []byte) uint32 {
	x := h.seed + uint64(len(text))
	for ; len(text) >= Word; text = text[Word:] {
		x = h.mix(x ^ binary.LittleEndian.Uint64(text))
	}
	if len(text) > 0 {
		if cap(text) < Word {
			text = append(make([]byte, 0, Word), text...)
		}
		x = h.mix(x ^ firstBytes(text[:Word], len(text)))
	}
	return uint32(x)
}

// findInterned returns the interned string with these bytes, or 0 and the slot where it belongs.
// The intern table is an array of addresses, probed linearly and at most half full.
func (h *Heap) findInterned(text []byte, hash uint32) (addr, slot uint32) {
	table, mask := h.register(RegIntern), h.register(RegInternMask)
	for i := hash; ; i++ {
		slot = table + (i&mask)*4
		addr = h.U32(slot)
		if addr == 0 || h.U32(addr+StringHash) == hash && bytes.Equal(h.Bytes(Value(addr)), text) {
			return addr, slot
		}
	}
}

// Interned returns the interned string with these bytes. If there is none, no table has such a key.
func (h *Heap) Interned(text []byte) (Value, bool) {
	addr, _ := h.findInterned(text, h.hash(text))
	return Box(TagString, addr), addr != 0
}

// InternBytes returns the interned string with these bytes, and makes it if need be.
func (h *Heap) InternBytes(text []byte) Value { return h.intern(text, 0) }

// Intern returns the interned string equal to s.
func (h *Heap) Intern(s Value) Value {
	if addr := h.U32(s.Addr() + StringInterned); addr != 0 {
		return Box(TagString, addr)
	}
	interned := h.intern(h.Bytes(s), s.Addr())
	h.setU32(s.Addr()+StringInterned, interned.Addr())
	return interned
}

// intern finds text in the intern table, or enters it as the string at addr (a new one if 0).
func (h *Heap) intern(text []byte, addr uint32) Value {
	if len(text) >= largeObject {
		h.host.Charge(len(text) / 2)
	}
	if h.register(RegInternRoom) == 0 {
		h.rebuildInternTable(2)
	}
	hash := h.hash(text)
	found, slot := h.findInterned(text, hash)
	if found != 0 {
		return Box(TagString, found)
	}
	if addr == 0 {
		addr = h.NewBytes(text).Addr()
	}
	return h.enter(addr, hash, slot)
}

// enter makes the string at addr an interned one, in a free slot of the intern table.
func (h *Heap) enter(addr, hash, slot uint32) Value {
	h.setU32(addr+StringHash, hash)
	h.setU32(addr+StringInterned, addr)
	h.setU32(slot, addr)
	h.setRegister(RegInternRoom, h.register(RegInternRoom)-1)
	return Box(TagString, addr)
}

func (h *Heap) newInternTable(slots uint32) {
	table := h.Alloc(int(slots) * 4)
	clear(h.Range(table, table+slots*4))
	h.setRegister(RegIntern, table)
	h.setRegister(RegInternMask, slots-1)
	h.setRegister(RegInternRoom, slots/2)
}

// rebuildInternTable moves the interned strings to a new table, larger by a factor.
func (h *Heap) rebuildInternTable(factor uint32) {
	old, slots := h.register(RegIntern), h.register(RegInternMask)+1
	h.newInternTable(factor * slots)
	for slot := old; slot < old+slots*4; slot += 4 {
		if addr := h.U32(slot); addr != 0 {
			h.reinsert(addr)
		}
	}
}

func (h *Heap) reinsert(addr uint32) {
	table, mask := h.register(RegIntern), h.register(RegInternMask)
	i := h.U32(addr + StringHash)
	for h.U32(table+(i&mask)*4) != 0 {
		i++
	}
	h.setU32(table+(i&mask)*4, addr)
	h.setRegister(RegInternRoom, h.register(RegInternRoom)-1)
	h.host.Charge(10)
}
