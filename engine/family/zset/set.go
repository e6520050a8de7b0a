package zset

import (
	"math"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/internal/dict"
)

// A Set is a handler's view of the sorted set at a key. A missing key is an
// empty set. A write through anything else makes the view stale.
type Set struct {
	key  *engine.Key
	flat flat  // nil if there is a tree
	tree *tree // nil if the set is flat
}

// Open returns the set at a key, or engine.ErrWrongType.
func Open(tx *engine.Tx, name []byte) (s Set, err error) {
	err = s.open(tx, name) // In place, once this is inlined: a Set is too large for registers.
	return s, err
}

func (s *Set) open(tx *engine.Tx, name []byte) error {
	k, err := tx.OpenAs(name, engine.TypeSortedSet)
	if err == nil {
		s.load(k)
	}
	return err
}

// Of returns the set at a key that is missing or holds a sorted set.
func Of(k *engine.Key) (s Set) {
	s.load(k)
	return s
}

func (s *Set) load(k *engine.Key) {
	s.key = k
	switch object := k.Object().(type) {
	case nil:
		s.flat = k.Bytes()
	case *buffer:
		s.flat = object.flat
	case *tree:
		s.tree = object
	}
}

// Len returns the number of members.
func (s *Set) Len() int {
	if s.tree != nil {
		return s.tree.len()
	}
	return s.flat.len()
}

// A place is where a member was found, until the next write.
type place struct {
	found bool
	score float64
	ref   dict.Ref // in a tree
	at    int      // in a flat set, as flat.find returns it
	rank  int      // likewise
}

func (s *Set) find(member []byte) (p place) {
	if s.tree == nil {
		p.at, p.rank, p.score = s.flat.find(member)
		p.found = p.rank >= 0
	} else if p.ref = s.tree.members.Find(member); p.ref != 0 {
		_, p.score = s.tree.entry(p.ref)
		p.found = true
	}
	return p
}

func (s *Set) rankAt(p place) int {
	if s.tree != nil {
		return s.tree.rankOf(p.ref)
	}
	return p.rank
}

// Score returns a member's score, if it has one.
func (s *Set) Score(member []byte) (score float64, found bool) {
	p := s.find(member)
	return p.score, p.found
}

// seek returns how many members lie before a cut.
func (s *Set) seek(c *cut) int {
	switch {
	case c.by == byScore && !c.after && math.IsInf(c.Score, -1):
		return 0
	case c.by == byScore && c.after && math.IsInf(c.Score, +1):
		return s.Len()
	case s.tree != nil:
		return s.tree.seek(c)
	}
	_, rank := s.flat.seek(c)
	return rank
}

// WalkScores visits the members with the scores from low up to high.
func (s *Set) WalkScores(low, high float64, visit Visitor) {
	from, to := cut{Entry: Entry{Score: low}, by: byScore}, cut{Entry: Entry{Score: high}, by: byScore}
	if s.tree != nil {
		s.Walk(s.tree.seek(&from), s.tree.seek(&to), forward, visit)
		return
	}
	for at, _ := s.flat.seek(&from); at < len(s.flat); {
		member, score, next := s.flat.item(at)
		if score >= high || !visit(member, score) {
			return
		}
		at = next
	}
}

// Walk visits the members with the ranks from first up to end, or in reverse
// from the last of those down. visit must not write to the set.
func (s *Set) Walk(first, end int, reverse bool, visit Visitor) {
	switch {
	case first >= end:
	case s.tree != nil:
		s.tree.walk(first, end, reverse, visit)
	default:
		s.flat.walk(first, end, reverse, visit)
	}
}

// entries returns the members with the ranks from first up to end, as views.
func (s *Set) entries(first, end int) []Entry {
	entries := make([]Entry, 0, end-first)
	s.Walk(first, end, false, func(member []byte, score float64) bool {
		entries = append(entries, Entry{member, score})
		return true
	})
	return entries
}

// scan visits about count members from a cursor on, and returns the next
// cursor. A flat set is visited whole.
func (s *Set) scan(cursor uint64, count int, visit Visitor) uint64 {
	if s.tree == nil {
		s.Walk(0, s.Len(), false, visit)
		return 0
	}
	return s.tree.members.Scan(cursor, count, func(ref dict.Ref) { visit(s.tree.entry(ref)) })
}
