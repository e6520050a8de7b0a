package zset

import (
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"unsafe"

	"github.com/brinkcache/brink/engine/internal/dict"
)

// maxKids keeps short the sums of counts that every descent makes.
const maxKids = 32

// A tree is a large set: its members, and a counted B+tree of their refs.
//
// A leaf holds no scores, so order costs about nine bytes a member.
// Searches turn a cut into a rank, and every change is made by rank.
type tree struct {
	members   *dict.Dict // the values are the scores
	root      node
	nodeBytes int
	touched   uint32 // keeps loads that only warm the cache from being optimised away
}

// A node is a leaf or a branch. It lies inside its parent, so that a search
// reads only the kid that it enters. No node but the root is ever empty.
type node struct {
	score float64  // of the first member under it
	first dict.Ref // that member's ref
	count uint32
	leaf  *leaf
	kids  []node
}

const branchBytes = maxKids * int(unsafe.Sizeof(node{}))

func newTree() *tree {
	t := &tree{root: node{leaf: new(leaf)}, nodeBytes: leafBytes}
	t.members = dict.NewFollowed(t.follow)
	return t
}

// Members implements engine.Indexed.
func (t *tree) Members() *dict.Dict { return t.members }

// Size implements engine.Object.
func (t *tree) Size() int { return int(unsafe.Sizeof(*t)) + t.nodeBytes + t.members.Size() }

func (t *tree) len() int { return int(t.root.count) }

func (t *tree) entry(ref dict.Ref) (member []byte, score float64) {
	member, value := t.members.At(ref)
	return member, math.Float64frombits(binary.LittleEndian.Uint64(value))
}

func (t *tree) score(ref dict.Ref) float64 {
	_, score := t.entry(ref)
	return score
}

func scoreValue(score float64) (value [8]byte) {
	binary.LittleEndian.PutUint64(value[:], math.Float64bits(score))
	return value
}

func (n *node) refs() []dict.Ref { return n.leaf.refs[:n.count] }

// kidAt returns the index of the kid that holds a rank, and the rank within it.
// The rank after the last belongs to the last kid.
func (n *node) kidAt(rank int) (int, int) {
	if rank > int(n.count)/2 {
		i, start := len(n.kids), int(n.count)
		for {
			i--
			if start -= int(n.kids[i].count); start <= rank {
				return i, rank - start
			}
		}
	}
	i := 0
	for ; i < len(n.kids)-1 && rank >= int(n.kids[i].count); i++ {
		rank -= int(n.kids[i].count)
	}
	return i, rank
}

// at returns the ref of the member with a rank.
func (t *tree) at(rank int) dict.Ref {
	n := &t.root
	for n.leaf == nil {
		var i int
		i, rank = n.kidAt(rank)
		n = &n.kids[i]
	}
	return n.leaf.refs[rank]
}

// leafFor returns the last leaf that starts before a cut, or the first leaf, and the rank at which it starts.
func (t *tree) leafFor(c *cut) (n *node, start int) {
	limit := c.Score
	if c.by == byMember {
		limit = math.Inf(-1)
	}
	for n = &t.root; n.leaf == nil; {
		// A plain scan beats a binary search here: its loads overlap, and the counts need adding anyway.
		kids := n.kids
		for len(kids) > 1 && kids[1].score < limit {
			start, kids = start+int(kids[0].count), kids[1:]
		}
		if len(kids) > 1 && (kids[1].score == limit || c.by == byMember) {
			for range sort.Search(len(kids)-1, func(i int) bool { return !t.startsBefore(&kids[i+1], c) }) {
				start, kids = start+int(kids[0].count), kids[1:]
			}
		}
		n = &kids[0]
	}
	t.touch(n.leaf)
	return n, start
}

// touch sets all of a leaf's cache lines on their way together.
func (t *tree) touch(l *leaf) {
	const refsPerLine = 16
	t.touched += uint32(l.hints[0]) + uint32(l.refs[0]+l.refs[refsPerLine]+l.refs[2*refsPerLine]+l.refs[3*refsPerLine])
}

func (t *tree) startsBefore(n *node, c *cut) bool {
	if c.decidedBy(n.score) {
		return c.followsScore(n.score)
	}
	return c.follows(t.entry(n.first))
}

// seek returns how many members lie before a cut.
func (t *tree) seek(c *cut) int {
	n, start := t.leafFor(c)
	refs := n.refs()
	low, high := 0, len(refs)
	if start+high == t.len() && high > 0 && c.follows(t.entry(refs[high-1])) { // Logs grow at their end.
		return t.len()
	}
	if c.by != byMember {
		low, high = n.leaf.candidates(high, c.Score)
	}
	for low < high {
		if middle := (low + high) / 2; c.follows(t.entry(refs[middle])) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return start + low
}

// rankOf returns the rank of the member that is in the tree under ref.
func (t *tree) rankOf(ref dict.Ref) int {
	member, score := t.entry(ref)
	n, start := t.leafFor(&cut{Entry: Entry{member, score}, after: true})
	return start + slices.Index(n.refs(), ref)
}

// eachRun visits, leaf by leaf, the refs of the ranks from first up to end.
// It reports whether visit always returned true.
func (n *node) eachRun(first, end int, reverse bool, visit func(refs []dict.Ref) bool) bool {
	if n.leaf != nil {
		return visit(n.leaf.refs[first:end])
	}
	for first < end {
		rank := first
		if reverse {
			rank = end - 1
		}
		i, within := n.kidAt(rank)
		kid, start := &n.kids[i], rank-within
		from, to := max(first-start, 0), min(end-start, int(kid.count))
		if !kid.eachRun(from, to, reverse, visit) {
			return false
		}
		if reverse {
			end -= to - from
		} else {
			first += to - from
		}
	}
	return true
}

func (t *tree) walk(first, end int, reverse bool, visit Visitor) {
	t.root.eachRun(first, end, reverse, func(refs []dict.Ref) bool {
		t.members.Preload(refs)
		for i := range refs {
			if reverse {
				i = len(refs) - 1 - i
			}
			if !visit(t.entry(refs[i])) {
				return false
			}
		}
		return true
	})
}
