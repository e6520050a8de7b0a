package table

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// cells is the number of refs in a bucket.
const cells = 12

// A bucket is one cache line.
//
//	0          12         16                        64
//	+----------+----------+-------------------------+
//	| 12 tags  | passed   | 12 refs                 |
//	+----------+----------+-------------------------+
//
// A tag is eight bits of the hash, or zero in an empty cell. passed counts the
// refs that found this bucket full and went on to a later one; a search stops
// where it is zero, so deletion needs no tombstones.
type bucket struct {
	tags   [cells]byte
	passed uint32
	refs   [cells]uint32
}

var _ = [1]struct{}{}[unsafe.Sizeof(bucket{})-64]

func tagOf(hash uint64) byte { return max(byte(hash), 1) }

// match returns a bit for each cell that has the tag.
func (b *bucket) match(tag byte) uint32 {
	spread := uint64(tag) * 0x0101010101010101
	low := zeroBytes(binary.LittleEndian.Uint64(b.tags[:8]) ^ spread)
	high := zeroBytes(binary.LittleEndian.Uint64(b.tags[4:]) ^ spread)
	return low | high<<4
}

// zeroBytes returns a bit for each byte of word that is zero.
func zeroBytes(word uint64) uint32 {
	const low7 = 0x7f7f7f7f7f7f7f7f
	tops := ^((word&low7 + low7) | word | low7)
	return uint32((tops >> 7) * 0x0102040810204080 >> 56)
}

func firstCell(matches uint32) int { return bits.TrailingZeros32(matches) }
