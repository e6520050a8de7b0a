package zset

import (
	"math"
	"unsafe"

	"github.com/brinkcache/brink/engine/internal/dict"
)

// leafSize members fill five cache lines, which is a size that Go allocates exactly.
const leafSize = 60

// A leaf is a run of members in order. Its node knows how many.
//
// Scores are stored with their members, a cache miss away. A hint stands in for
// each: where it lies, in one byte, between the scores that the leaf began and
// ended with when it was last calibrated. A higher score never has a lower hint,
// so a search reads only the members whose hint equals its own.
type leaf struct {
	base, scale float64
	hints       [leafSize]uint8
	refs        [leafSize]dict.Ref
}

const leafBytes = 320

var _ = [1]struct{}{}[leafBytes-unsafe.Sizeof(leaf{})]

func (l *leaf) hint(score float64) uint8 {
	switch scaled := (score - l.base) * l.scale; {
	case scaled >= math.MaxUint8:
		return math.MaxUint8
	case scaled > 0:
		return uint8(scaled)
	}
	return 0 // also for NaN, which an infinite score gives if the scale is zero
}

// candidates returns which of the first count members may have a score: those from low up to high.
func (l *leaf) candidates(count int, score float64) (low, high int) {
	hint, hints := l.hint(score), l.hints[:count]
	for low < len(hints) && hints[low] < hint {
		low++
	}
	for high = low; high < len(hints) && hints[high] == hint; {
		high++
	}
	return low, high
}

// shift moves the members from one index up to end to another index.
func (l *leaf) shift(to, from, end int) {
	copy(l.hints[to:], l.hints[from:end])
	copy(l.refs[to:], l.refs[from:end])
}

// calibrate works out a leaf's hints anew.
func (t *tree) calibrate(n *node) {
	l, refs := n.leaf, n.refs()
	t.members.Preload(refs)
	l.base = t.score(refs[0])
	if l.scale = math.MaxUint8 / (t.score(refs[len(refs)-1]) - l.base); math.IsNaN(l.scale) || math.IsInf(l.scale, 0) {
		l.scale = 0
	}
	for i, ref := range refs {
		l.hints[i] = l.hint(t.score(ref))
	}
}
