package zset

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// A set is flat while it is within both limits, which bound a linear search to
// about what a tree's cache misses cost. They are also those of Redis's listpack.
const (
	maxFlatMembers    = 128
	maxFlatMemberSize = 64
)

// flat is a small set: a byte that counts the members, then their items in order.
//
//	+---------------+-----------------+--------+--------+
//	| size<<3 | code | size, if 0 above | score  | member |
//	|       1       |     0 or 1      | 0 to 8 |        |
//	+---------------+-----------------+--------+--------+
//
// size is that of the whole item. A code up to 6 is the width of a signed
// little-endian integer, which holds a time in milliseconds; 7 marks a float64.
// The nil value is the empty set.
type flat []byte

const (
	firstItem = 1 // its offset

	codeBits     = 3
	floatCode    = 1<<codeBits - 1
	maxShortItem = 1<<(8-codeBits) - 1
	maxItemSize  = 2 + 8 + maxFlatMemberSize
)

func appendItem(dst, member []byte, score float64) []byte {
	code, width, word := floatCode, 8, math.Float64bits(score)
	if n := int64(score); math.Abs(score) < 1<<47 && float64(n) == score {
		width = (bits.Len64(uint64(n<<1^n>>63)) + 7) / 8
		code, word = width, uint64(n)
	}
	if size := 1 + width + len(member); size <= maxShortItem {
		dst = append(dst, byte(size<<codeBits|code))
	} else {
		dst = append(dst, byte(code), byte(size+1))
	}
	return append(binary.LittleEndian.AppendUint64(dst, word)[:len(dst)+width], member...)
}

func (f flat) len() int {
	if len(f) == 0 {
		return 0
	}
	return int(f[0])
}

// next returns the offset of the item after the one at an offset.
func (f flat) next(at int) int {
	if size := int(f[at] >> codeBits); size != 0 {
		return at + size
	}
	return at + int(f[at+1])
}

func (f flat) skip(at, items int) int {
	for range items {
		at = f.next(at)
	}
	return at
}

// item decodes the item at an offset.
func (f flat) item(at int) (member []byte, score float64, next int) {
	next = f.next(at)
	head := f[at]
	if at++; head>>codeBits == 0 {
		at++
	}
	code := head & floatCode
	width := int(code + (code+1)>>codeBits) // 8 for floatCode
	var word uint64
	if at+8 <= len(f) {
		word = binary.LittleEndian.Uint64(f[at:])
	} else {
		for i, b := range f[at : at+width] {
			word |= uint64(b) << (8 * i)
		}
	}
	return f[at+width : next], decodeScore(code, word), next
}

// decodeScore reads the score that a word starts with.
func decodeScore(code byte, word uint64) float64 {
	if code == floatCode {
		return math.Float64frombits(word)
	}
	unused := 64 - 8*code
	return float64(int64(word<<unused) >> unused)
}

// find returns the offset, rank and score of a member. For a missing one, it
// returns the last item's offset and the rank -1.
func (f flat) find(member []byte) (at, rank int, score float64) {
	// An item ends with its member, so its last eight bytes rule out nearly
	// every other one without decoding it.
	var tail uint64
	if len(member) >= 8 {
		tail = binary.LittleEndian.Uint64(member[len(member)-8:])
	} else {
		for _, b := range member {
			tail = tail>>8 | uint64(b)<<56
		}
	}
	mask := ^uint64(0) << (8 * (8 - min(len(member), 8)))
	for end := firstItem; end < len(f); rank++ {
		at, end = end, f.next(end)
		if end >= 8 && binary.LittleEndian.Uint64(f[end-8:end])&mask != tail {
			continue
		}
		if found, score, _ := f.item(at); string(found) == string(member) {
			return at, rank, score
		}
	}
	return at, -1, 0
}

// seek returns the offset and rank of the first item that lies beyond a cut.
func (f flat) seek(c *cut) (at, rank int) {
	at, rank = f.skipBelow(c)
	for ; at < len(f); rank++ {
		member, score, next := f.item(at)
		if !c.follows(member, score) {
			break
		}
		at = next
	}
	return at, rank
}

// skipBelow is the quick part of seek: it passes the usual items, for as long
// as their scores alone put them before the cut.
func (f flat) skipBelow(c *cut) (at, rank int) {
	limit := c.Score
	for at = firstItem; c.by != byMember && at+1+8 <= len(f); rank++ {
		head := f[at]
		if head>>codeBits == 0 || decodeScore(head&floatCode, binary.LittleEndian.Uint64(f[at+1:])) >= limit {
			break
		}
		at += int(head >> codeBits)
	}
	return at, rank
}

func (f flat) walk(first, end int, reverse bool, visit Visitor) {
	at := f.skip(firstItem, first)
	if !reverse {
		for range end - first {
			member, score, next := f.item(at)
			if !visit(member, score) {
				return
			}
			at = next
		}
		return
	}
	var offsets [maxFlatMembers]uint16
	for i := range end - first {
		offsets[i], at = uint16(at), f.next(at)
	}
	for i := end - first - 1; i >= 0; i-- {
		if member, score, _ := f.item(int(offsets[i])); !visit(member, score) {
			return
		}
	}
}
