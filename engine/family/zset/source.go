package zset

import "github.com/brinkcache/brink/engine"

// A source is one input of a command that combines sets.
type source struct {
	sorted Set
	weight float64
}

func openSource(tx *engine.Tx, name []byte) (source, error) {
	sorted, err := Open(tx, name)
	return source{sorted: sorted, weight: 1}, err
}

func (s *source) len() int { return s.sorted.Len() }

func (s *source) score(member []byte) (float64, bool) { return s.sorted.Score(member) }

// each visits every member, as a view that lasts until the source is written.
func (s *source) each(visit Visitor) { s.sorted.Walk(0, s.len(), forward, visit) }
