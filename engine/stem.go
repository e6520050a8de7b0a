package engine

import (
	"hash/maphash"
	"math"
)

// Keys come in families that start alike, such as "session:". A store learns
// the commonest of these stems, and its entries hold a stem's number in its place.

const (
	// maxStems keeps the search for a new key's stem short.
	maxStems = 32
	// minStem is the shortest that saves more than a byte.
	minStem = 3
	// maxStemmed is the longest name that gets a stem, so that it can be spelt on the stack.
	maxStemmed = 128

	// A stem is learnt once it leads one of the polls by stemLead. So those that
	// are part of an ID, and would fill the list in vain, are left out.
	stemPolls = 8
	stemLead  = 8
)

// stems are never forgotten, because the undo log may hold entries that refer to them.
type stems struct {
	count int
	known [maxStems]string
	polls [stemPolls]struct {
		leader uint16 // bits of its hash
		lead   uint8
	}
	spelling []byte // of the latest name
}

var _ [math.MaxUint8 - maxStems]struct{} // A stem's number is one byte.

// stemOf returns the start of a name, as far as the last punctuation before any
// digit, and with the zeros that pad a number after that.
func stemOf(name []byte) []byte {
	end := 0
	for i, c := range name {
		if c-'0' < 10 {
			if c != '0' || end != i {
				break
			}
			end++
		} else if c|0x20-'a' >= 26 {
			end = i + 1
		}
	}
	return name[:end]
}

// shorten returns the number of a new key's stem, and the rest of its name. ok is false if it gets none.
func (s *store) shorten(name []byte) (number byte, rest []byte, ok bool) {
	if len(name) > maxStemmed {
		return 0, name, false
	}
	stem := stemOf(name)
	if len(stem) < minStem {
		return 0, name, false
	}
	for i, known := range s.stems.known[:s.stems.count] {
		if known == string(stem) {
			return byte(i), name[len(stem):], true
		}
	}
	if s.stems.count < maxStems {
		s.stems.vote(stem, maphash.Bytes(s.seed, stem))
	}
	return 0, name, false
}

func (s *stems) vote(stem []byte, hash uint64) {
	switch p, mark := &s.polls[hash%stemPolls], uint16(hash>>48); {
	case p.lead == 0:
		p.leader, p.lead = mark, 1
	case p.leader != mark:
		p.lead--
	case p.lead < stemLead:
		p.lead++
	default:
		s.known[s.count], p.lead = string(stem), 0
		s.count++
	}
}

// name returns an entry's key, as a view that lasts until the next call.
func (s *store) name(e entry) []byte {
	if !e.stemmed() {
		return e.keyField()
	}
	s.stems.spelling = s.spell(s.stems.spelling[:0], e)
	return s.stems.spelling
}

func (s *store) spell(buffer []byte, e entry) []byte {
	field := e.keyField()
	return append(append(buffer, s.stems.known[field[0]]...), field[1:]...)
}

// hasName reports whether an entry is that of a key.
func (s *store) hasName(e entry, name []byte) bool {
	field := e.keyField()
	if !e.stemmed() {
		return string(field) == string(name)
	}
	stem := s.stems.known[field[0]]
	return len(stem) <= len(name) && string(name[len(stem):]) == string(field[1:]) && string(name[:len(stem)]) == stem
}

// Hash implements table.Owner.
func (s *store) Hash(ref uint32) uint64 {
	e := s.entry(ref)
	if !e.stemmed() {
		return maphash.Bytes(s.seed, e.keyField())
	}
	var buffer [maxStemmed]byte
	return maphash.Bytes(s.seed, s.spell(buffer[:0], e))
}
