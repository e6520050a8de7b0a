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

const bucketBytes = 64

var _ = [1]struct{}{}[unsafe.Sizeof(bucket{})-bucketBytes]

// tagOf is never one, so that match cannot mistake an empty cell for a full one, or the reverse.
func tagOf(hash uint64) byte { return max(byte(hash), 2) }

// match returns a bit for each cell that has the tag. If there is any, a cell
// whose tag differs from it in the last bit alone may get one too.
func (b *bucket) match(tag byte) uint64 {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	spread := uint64(tag) * ones
	low := binary.LittleEndian.Uint64(b.tags[:8]) ^ spread
	high := binary.LittleEndian.Uint32(b.tags[8:]) ^ uint32(spread)
	return (low-ones)&^low&tops>>4 | uint64((high-ones>>32)&^high&(tops>>32))
}

// firstCell knows that cell n has bit 8n+3, and cell 8+n has bit 8n+7.
func firstCell(matches uint64) int {
	bit := bits.TrailingZeros64(matches)
	return bit>>3 | bit&4<<1
}
