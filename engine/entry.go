package engine

import (
	"encoding/binary"
	"math"
)

// An entry is a key, its deadline and its value in one slab item. Most are narrow:
//
//	+-------+-------+-----------+-------------+--------------+-----+-------+
//	| flags | usage | key size  | value size  | deadline     | key | value |
//	|   1   |   3   |     1     |      1      | 6, if any    |     |       |  narrow
//	|   1   |   3   |     4     |      4      | 8            |     |       |  wide
//	+-------+-------+-----------+-------------+--------------+-----+-------+
//
// A stemmed entry's key is the number of a stem, and then the rest of the name.
// A boxed entry's value is the 4-byte number of an Object. The slice
// spans the item's whole capacity.
type entry []byte

const (
	typeMask     = 0x07 // never zero, as the allocator requires
	flagBoxed    = 0x08
	flagDeadline = 0x10
	flagWide     = 0x20
	flagPinned   = 0x40
	flagStemmed  = 0x80
	layoutMask   = flagDeadline | flagWide

	narrowHeader         = 6
	narrowDeadlineHeader = narrowHeader + 6
	wideHeader           = 20
)

// layoutFor returns the flags of the smallest header that fits.
func layoutFor(keySize, valueSize int, deadline int64) (layout byte, header int) {
	switch {
	case keySize|valueSize > math.MaxUint8 || deadline>>48 != 0:
		return flagWide, wideHeader
	case deadline != NoDeadline:
		return flagDeadline, narrowDeadlineHeader
	}
	return 0, narrowHeader
}

func (e entry) valueType() Type { return Type(e[0] & typeMask) }
func (e entry) boxed() bool     { return e[0]&flagBoxed != 0 }
func (e entry) stemmed() bool   { return e[0]&flagStemmed != 0 }
func (e entry) pinned() bool    { return e[0]&flagPinned != 0 && e.deadline() != NoDeadline }
func (e entry) usage() usage    { return usage(binary.LittleEndian.Uint32(e) >> 8) }

// plain reports whether the entry has no deadline and no box to look after.
func (e entry) plain() bool { return e[0]&(layoutMask|flagBoxed) == 0 }

func (e entry) setUsage(u usage) {
	binary.LittleEndian.PutUint32(e, uint32(e[0])|uint32(u)<<8)
}

// bounds returns where the key starts, where the value starts, and where it ends.
func (e entry) bounds() (key, value, end int) {
	if e[0]&flagWide != 0 {
		value = wideHeader + int(binary.LittleEndian.Uint32(e[4:]))
		return wideHeader, value, value + int(binary.LittleEndian.Uint32(e[8:]))
	}
	key = narrowHeader
	if e[0]&flagDeadline != 0 {
		key = narrowDeadlineHeader
	}
	value = key + int(e[4])
	return key, value, value + int(e[5])
}

func (e entry) keyField() []byte {
	key, value, _ := e.bounds()
	return e[key:value:value]
}

func (e entry) value() []byte {
	_, value, end := e.bounds()
	return e[value:end:end]
}

func (e entry) box() uint32 { return binary.LittleEndian.Uint32(e.value()) }

func (e entry) deadline() int64 {
	switch e[0] & layoutMask {
	case flagWide:
		return int64(binary.LittleEndian.Uint64(e[12:]))
	case flagDeadline:
		return int64(binary.LittleEndian.Uint64(e[4:]) >> 16)
	}
	return NoDeadline
}

// setHeader writes all of the header but usage.
func (e entry) setHeader(flags byte, keySize, valueSize int, deadline int64) {
	e[0] = flags
	switch flags & layoutMask {
	case flagWide:
		binary.LittleEndian.PutUint32(e[4:], uint32(keySize))
		binary.LittleEndian.PutUint32(e[8:], uint32(valueSize))
		binary.LittleEndian.PutUint64(e[12:], uint64(deadline))
	case flagDeadline:
		binary.LittleEndian.PutUint64(e[4:], uint64(keySize)|uint64(valueSize)<<8|uint64(deadline)<<16)
	default:
		e[4], e[5] = byte(keySize), byte(valueSize)
	}
}
