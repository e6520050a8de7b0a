package names

import (
	"sort"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/internal/packed"
	"github.com/brinkcache/brink/engine/number"
)

// integers is the packed form of a set whose members are all integers:
//
//	+-------------------------+----------+----------+----
//	| packed.Foreign + width  | smallest | next     | ...
//	|            1            |  width   |  width   |
//	+-------------------------+----------+----------+----
//
// Each is in two's complement, high byte first. They are kept sorted, because
// applications have come to rely on that order from Redis.
type integers []byte

// maxIntegers is as many as Redis keeps in order.
const maxIntegers = 512

func holdsIntegers(value []byte) bool { return len(value) > 0 && value[0] >= packed.Foreign }

func (s integers) width() int { return int(s[0] - packed.Foreign) }
func (s integers) len() int   { return (len(s) - 1) / s.width() }

func (s integers) at(rank int) int64 {
	bytes := s[1+rank*s.width():][:s.width()]
	n := int64(int8(bytes[0]))
	for _, b := range bytes[1:] {
		n = n<<8 | int64(b)
	}
	return n
}

// search returns the rank that n has, or would have.
func (s integers) search(n int64) (rank int, found bool) {
	count := s.len()
	rank = sort.Search(count, func(i int) bool { return s.at(i) >= n })
	return rank, rank < count && s.at(rank) == n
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
	s, width := integers(m.Key.Bytes()), widthOf(n)
	if s == nil {
		room := m.Key.Splice(m.Type, 0, 0, 1+width)
		room[0] = packed.Foreign + byte(width)
		putInteger(room[1:], n)
		return true, true
	}
	rank, found := s.search(n)
	if found || s.len() == maxIntegers {
		return false, found
	}
	if width > s.width() {
		m.Key.Pack(m.Type, s.widened(m.Key.Tx(), width))
	} else {
		width = s.width()
	}
	putInteger(m.Key.Splice(m.Type, 1+rank*width, 0, width), n)
	return true, true
}

func (s integers) widened(tx *engine.Tx, width int) integers {
	wider := tx.Scratch(1 + s.len()*width)
	wider[0] = packed.Foreign + byte(width)
	for rank := range s.len() {
		putInteger(wider[1+rank*width:][:width], s.at(rank))
	}
	return wider
}

func (m Map) removeInteger(s integers, name []byte) bool {
	rank, found := s.find(name)
	if found {
		m.removePacked(1+rank*s.width(), s.width(), s.len() == 1)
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
