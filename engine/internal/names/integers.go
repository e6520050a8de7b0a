package names

import (
	"encoding/binary"
	"math"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/internal/packed"
	"github.com/brinkcache/brink/engine/number"
)

// integers is the packed form of a set whose members are all integers:
//
//	+---------------------------------+-------------+----------+-------+----
//	| packed.Foreign + based + width  | base        | smallest | next  | ...
//	|                1                | 8, if based |  width   | width |
//	+---------------------------------+-------------+----------+-------+----
//
// Each is its distance from the base, or from zero, in two's complement and high byte first. They are kept sorted, because
// applications have come to rely on that order from Redis.
type integers []byte

const (
	// maxIntegers is as many as Redis keeps in order.
	maxIntegers = 512

	based    = 0x10
	baseSize = 8
	// minBased is how many members it takes for a base to pay well, if it spares each a byte.
	minBased = 2 * baseSize
)

func holdsIntegers(value []byte) bool { return len(value) > 0 && value[0] >= packed.Foreign }

func (s integers) width() int { return int(s[0] % based) }
func (s integers) len() int   { return (len(s) - s.offset(0)) / s.width() }

func (s integers) offset(rank int) int { return 1 + int(s[0]&based)/based*baseSize + rank*s.width() }

func (s integers) base() int64 {
	if s[0]&based == 0 {
		return 0
	}
	return int64(binary.BigEndian.Uint64(s[1:]))
}

func (s integers) at(rank int) int64 { return s.base() + readInteger(s[s.offset(rank):][:s.width()]) }

func readInteger(bytes []byte) int64 {
	n := int64(int8(bytes[0]))
	for _, b := range bytes[1:] {
		n = n<<8 | int64(b)
	}
	return n
}

// search returns the rank that n has, or would have.
func (s integers) search(n int64) (rank int, found bool) {
	base, width, distances := s.base(), s.width(), s[s.offset(0):]
	for end := s.len(); rank < end; {
		middle := (rank + end) / 2
		switch member := base + readInteger(distances[middle*width:][:width]); {
		case member == n:
			return middle, true
		case member < n:
			rank = middle + 1
		default:
			end = middle
		}
	}
	return rank, false
}

func (s integers) find(name []byte) (rank int, found bool) {
	n, isInteger := number.ParseInt(name)
	if !isInteger {
		return 0, false
	}
	return s.search(n)
}

func widthOf(n int64) (width int) {
	for width = 1; n != int64(int8(n)); n >>= 8 {
		width++
	}
	return width
}

func putInteger(room []byte, n int64) {
	for i := len(room) - 1; i >= 0; i, n = i-1, n>>8 {
		room[i] = byte(n)
	}
}

// putInteger adds a name to a set that is missing or holds integers, if it can stay so.
func (m Map) putInteger(name []byte) (added, fitted bool) {
	n, isInteger := number.ParseInt(name)
	if !isInteger {
		return false, false
	}
	s := integers(m.Key.Bytes())
	if s == nil {
		width := widthOf(n)
		room := m.Key.Splice(m.Type, 0, 0, 1+width)
		room[0] = packed.Foreign + byte(width)
		putInteger(room[1:], n)
		return true, true
	}
	rank, found := s.search(n)
	if found || s.len() == maxIntegers {
		return false, found
	}
	if widthOf(n-s.base()) > s.width() || s.len()+1 == minBased {
		s = s.refitted(m.Key.Tx(), n)
		m.Key.Pack(m.Type, s)
	}
	distance := n - s.base()
	putInteger(m.Key.Splice(m.Type, s.offset(rank), 0, s.width()), distance)
	return true, true
}

// refitted returns the same members in the smallest form that can also hold n.
func (s integers) refitted(tx *engine.Tx, n int64) integers {
	count := s.len()
	lowest, highest := min(s.at(0), n), max(s.at(count-1), n)
	form := max(widthOf(lowest), widthOf(highest))
	// The slack keeps a set that drifts from being refitted for each new member.
	half := int64(uint64(highest-lowest) / 2)
	if width := widthOf(min(half, math.MaxInt64/2)/4*5 + 4); width < form && count+1 >= minBased {
		form = based + width
	}
	fitted := integers(tx.Scratch(1 + baseSize + count*(form%based)))
	fitted[0] = packed.Foreign + byte(form)
	binary.BigEndian.PutUint64(fitted[1:], uint64(lowest+half))
	for rank := range count {
		putInteger(fitted[fitted.offset(rank):][:fitted.width()], s.at(rank)-fitted.base())
	}
	return fitted[:fitted.offset(count)]
}

func (m Map) removeInteger(s integers, name []byte) bool {
	rank, found := s.find(name)
	if found {
		m.removePacked(s.offset(rank), s.width(), s.len() == 1)
	}
	return found
}

// spellIntegers moves a set of integers to a form that takes any name.
func (m Map) spellIntegers() {
	if m.Len() >= maxPackedMembers {
		m.box()
		return
	}
	members := make([][]byte, 0, maxPackedMembers)
	for member := range m.All() {
		members = append(members, member)
	}
	room := m.Key.Splice(m.Type, 0, len(m.Key.Bytes()), packed.Size(members...))
	for _, member := range members {
		room = packed.Put(room, member)
	}
}
