package zset

import (
	"hash/maphash"
	"math"
	"slices"

	"github.com/brinkcache/brink/engine/internal/table"
)

// orZero makes zero of what infinities give when they cancel, or are weighted by zero.
func orZero(score float64) float64 {
	if math.IsNaN(score) {
		return 0
	}
	return score
}

func sum(a, b float64) float64 { return orZero(a + b) }

// lesser and greater keep a if b is NaN, unlike min and max.

func lesser(a, b float64) float64 {
	if b < a {
		return b
	}
	return a
}

func greater(a, b float64) float64 {
	if b > a {
		return b
	}
	return a
}

// smallestFirst puts the sources in the order in which Redis adds up their
// scores, which decides how a sum is rounded.
func (o *operands) smallestFirst() {
	slices.SortStableFunc(o.sources, func(a, b source) int { return a.len() - b.len() })
}

func (o *operands) weigh(from *source, score float64) float64 {
	if o.counts {
		return from.weight
	}
	return score * from.weight
}

func union(o *operands) []Entry {
	o.smallestFirst()
	all := newGathering(o.sources[len(o.sources)-1].len())
	for i := range o.sources {
		from := &o.sources[i]
		from.each(func(member []byte, score float64) bool {
			score = orZero(o.weigh(from, score))
			if present := all.add(member, score); present != nil {
				present.Score = o.aggregate(present.Score, score)
			}
			return true
		})
	}
	return all.entries
}

// eachCommon visits the members that are in every source, with their combined scores.
func (o *operands) eachCommon(visit Visitor) {
	o.smallestFirst()
	first, others := &o.sources[0], o.sources[1:]
	first.each(func(member []byte, score float64) bool {
		score = orZero(o.weigh(first, score))
		for i := range others {
			other, found := others[i].score(member)
			if !found {
				return true
			}
			score = o.aggregate(score, o.weigh(&others[i], other))
		}
		return visit(member, score)
	})
}

func intersection(o *operands) (entries []Entry) {
	o.eachCommon(func(member []byte, score float64) bool {
		entries = append(entries, Entry{member, score})
		return true
	})
	return entries
}

// difference gathers the sources that are much smaller than the first, and
// searches the others, so that none costs more than in proportion to its size.
func difference(o *operands) (entries []Entry) {
	const gatherCost = 4 // in searches
	first, small := &o.sources[0], newGathering(0)
	var large []*source
	for i := 1; i < len(o.sources); i++ {
		if other := &o.sources[i]; other.len()*gatherCost >= first.len() {
			large = append(large, other)
		} else {
			other.each(func(member []byte, _ float64) bool {
				small.add(member, 0)
				return true
			})
		}
	}
	first.each(func(member []byte, score float64) bool {
		for _, other := range large {
			if _, found := other.score(member); found {
				return true
			}
		}
		if small.find(maphash.Bytes(small.seed, member), member) == nil {
			entries = append(entries, Entry{member, score})
		}
		return true
	})
	return entries
}

// A gathering is a list of distinct members. Unlike a map, it copies none.
type gathering struct {
	entries []Entry
	seed    maphash.Seed
	index   table.Table // a ref is one more than a position in entries
}

func newGathering(room int) *gathering {
	g := &gathering{entries: make([]Entry, 0, room), seed: maphash.MakeSeed()}
	g.index.Reserve(room)
	return g
}

// Hash implements table.Owner.
func (g *gathering) Hash(ref uint32) uint64 { return maphash.Bytes(g.seed, g.entries[ref-1].Member) }

// Item implements table.Owner.
func (g *gathering) Item(ref uint32) []byte { return g.entries[ref-1].Member }

func (g *gathering) find(hash uint64, member []byte) *Entry {
	ref := g.index.Find(hash, func(ref uint32) bool { return string(g.entries[ref-1].Member) == string(member) })
	if ref == 0 {
		return nil
	}
	return &g.entries[ref-1]
}

// add appends a member, unless it is present. Then it returns the present entry.
func (g *gathering) add(member []byte, score float64) (present *Entry) {
	hash := maphash.Bytes(g.seed, member)
	if present = g.find(hash, member); present == nil {
		g.entries = append(g.entries, Entry{member, score})
		g.index.Insert(hash, uint32(len(g.entries)), g)
	}
	return present
}
