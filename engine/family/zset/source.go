package zset

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family/set"
)

// A source is one input of a command that combines sets: a sorted set, or a plain one.
type source struct {
	tx      *engine.Tx
	sorted  Set
	plain   set.View
	isPlain bool
	weight  float64
}

// plainScore is the score of a plain set's members.
const plainScore = 1

func openSource(tx *engine.Tx, name []byte) (source, error) {
	switch k := tx.Open(name); k.Type() {
	case engine.TypeSortedSet, engine.TypeNone:
		return source{tx: tx, sorted: Of(k), weight: 1}, nil
	case engine.TypeSet:
		return source{tx: tx, plain: set.Read(k), isPlain: true, weight: 1}, nil
	}
	return source{}, engine.ErrWrongType
}

func (s *source) len() int {
	if s.isPlain {
		return s.plain.Len()
	}
	return s.sorted.Len()
}

func (s *source) score(member []byte) (float64, bool) {
	if s.tx.Pace(); s.isPlain {
		return plainScore, s.plain.Contains(member)
	}
	return s.sorted.Score(member)
}

// each visits every member, as a view that lasts until the source is written.
func (s *source) each(visit Visitor) {
	if !s.isPlain {
		s.sorted.Walk(0, s.len(), forward, func(member []byte, score float64) bool {
			s.tx.Pace()
			return visit(member, score)
		})
		return
	}
	for member := range s.plain.All() {
		if !visit(member, plainScore) {
			return
		}
	}
}
