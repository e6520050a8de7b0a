package zset

import (
	"slices"

	"github.com/brinkcache/brink/engine/internal/dict"
)

// add inserts a member that is missing, and returns its rank.
func (t *tree) add(member []byte, score float64) int {
	rank := t.seek(&cut{Entry: Entry{member, score}})
	t.insert(rank, member, score)
	return rank
}

// insert is add for a caller that knows the rank.
func (t *tree) insert(rank int, member []byte, score float64) {
	value := scoreValue(score)
	t.link(rank, t.members.Insert(member, value[:]))
}

// rescore changes a member's score, and returns its new rank.
func (t *tree) rescore(ref dict.Ref, score float64) int {
	rank := t.rankOf(ref)
	t.unlink(rank, rank+1)
	member, _ := t.entry(ref)
	rank = t.seek(&cut{Entry: Entry{member, score}})
	value := scoreValue(score)
	t.members.Overwrite(ref, value[:])
	t.link(rank, ref)
	return rank
}

// remove deletes the members with the ranks from first up to end.
func (t *tree) remove(first, end int) {
	// Removing members can move others, so the order must be whole at that point.
	var buffer [leafSize]dict.Ref
	for first < end {
		batch := buffer[:0]
		t.root.eachRun(first, min(end, first+leafSize), false, func(refs []dict.Ref) bool {
			batch = append(batch, refs...)
			return true
		})
		t.unlink(first, first+len(batch))
		t.members.RemoveAll(batch)
		end -= len(batch)
	}
}

// follow updates the ref of a member that has moved in memory.
func (t *tree) follow(from, to dict.Ref) {
	n, rank := &t.root, t.rankOf(from)
	for {
		if rank == 0 {
			n.first = to
		}
		if n.leaf != nil {
			n.leaf.refs[rank] = to
			return
		}
		var i int
		i, rank = n.kidAt(rank)
		n = &n.kids[i]
	}
}

// link puts a ref in the order.
func (t *tree) link(rank int, ref dict.Ref) {
	if sibling := t.linkUnder(&t.root, rank, ref, rank == t.len()); sibling != nil {
		t.root = t.newBranch(t.root, *sibling)
	}
}

// linkUnder is link within a node. A full node splits, and returns its new right
// sibling. At the very end of the set it stays full, or a set that is filled in
// order would be half air.
func (t *tree) linkUnder(n *node, rank int, ref dict.Ref, atEnd bool) (sibling *node) {
	if n.leaf != nil {
		return t.linkInLeaf(n, rank, ref, atEnd)
	}
	i, within := n.kidAt(rank)
	kid := t.linkUnder(&n.kids[i], within, ref, atEnd)
	if n.count++; rank == 0 {
		t.noteFirst(n)
	}
	if kid == nil {
		return nil
	}
	return t.addKid(n, i+1, kid, atEnd)
}

// addKid gives a branch a kid that its count already includes, and returns a sibling as linkUnder does.
func (t *tree) addKid(n *node, i int, kid *node, atEnd bool) *node {
	if len(n.kids) < maxKids {
		n.kids = slices.Insert(n.kids, i, *kid)
		return nil
	}
	var buffer [maxKids + 1]node
	all, keep := slices.Insert(append(buffer[:0], n.kids...), i, *kid), maxKids/2
	if atEnd {
		keep = maxKids
	}
	sibling := t.newBranch(all[keep:]...)
	clear(n.kids)
	n.kids, n.count = append(n.kids[:0], all[:keep]...), n.count-sibling.count
	return &sibling
}

func (t *tree) linkInLeaf(n *node, rank int, ref dict.Ref, atEnd bool) (sibling *node) {
	target := n
	if n.count == leafSize {
		keep := leafSize / 2
		if atEnd {
			keep = leafSize
		}
		sibling = &node{leaf: new(leaf)}
		t.nodeBytes += leafBytes
		n.count, sibling.count = uint32(keep), uint32(copy(sibling.leaf.refs[:], n.leaf.refs[keep:]))
		if rank >= keep {
			target, rank = sibling, rank-keep
		}
	}
	l := target.leaf
	l.shift(rank+1, rank, int(target.count))
	l.refs[rank], l.hints[rank] = ref, l.hint(t.score(ref))
	target.count++
	if sibling != nil {
		t.calibrate(n)
		t.calibrate(sibling)
		t.noteFirst(sibling)
	}
	if rank == 0 {
		t.noteFirst(target)
	}
	return sibling
}

func (t *tree) newBranch(kids ...node) node {
	n := node{kids: append(make([]node, 0, maxKids), kids...)}
	t.nodeBytes += branchBytes
	for i := range kids {
		n.count += kids[i].count
	}
	t.noteFirst(&n)
	return n
}

func (t *tree) noteFirst(n *node) {
	if n.leaf == nil {
		n.score, n.first = n.kids[0].score, n.kids[0].first
	} else {
		n.score, n.first = t.score(n.leaf.refs[0]), n.leaf.refs[0]
	}
}

// unlink takes the refs with the ranks from first up to end out of the order.
func (t *tree) unlink(first, end int) {
	t.unlinkUnder(&t.root, first, end)
	for len(t.root.kids) == 1 {
		t.root = t.root.kids[0]
		t.nodeBytes -= branchBytes
	}
	if t.root.count == 0 && t.root.leaf == nil {
		t.root, t.nodeBytes = node{leaf: new(leaf)}, leafBytes
	}
}

func (t *tree) unlinkUnder(n *node, first, end int) {
	if n.leaf != nil {
		n.leaf.shift(first, end, int(n.count))
	} else {
		t.unlinkFromKids(n, first, end)
	}
	if n.count -= uint32(end - first); first == 0 && n.count > 0 {
		t.noteFirst(n)
	}
}

func (t *tree) unlinkFromKids(n *node, first, end int) {
	i, within := n.kidAt(first)
	start := i
	for left := end - first; left > 0; within = 0 {
		kid := &n.kids[i]
		taken := min(left, int(kid.count)-within)
		t.unlinkUnder(kid, within, within+taken)
		if left -= taken; kid.count == 0 {
			t.dropKid(n, i)
		} else {
			i++
		}
	}
	for right := min(i, len(n.kids)-1); right >= max(start, 1); right-- {
		t.mergeIfSparse(n, right)
	}
}

// mergeIfSparse joins a kid to the one on its left, if that leaves a quarter of it free.
func (t *tree) mergeIfSparse(n *node, i int) {
	switch left, right := &n.kids[i-1], &n.kids[i]; {
	case left.leaf != nil && left.count+right.count <= leafSize*3/4:
		left.count += uint32(copy(left.leaf.refs[left.count:], right.refs()))
		t.calibrate(left)
	case left.leaf == nil && len(left.kids)+len(right.kids) <= maxKids*3/4:
		left.kids, left.count = append(left.kids, right.kids...), left.count+right.count
	default:
		return
	}
	t.dropKid(n, i)
}

func (t *tree) dropKid(n *node, i int) {
	if n.kids[i].leaf != nil {
		t.nodeBytes -= leafBytes
	} else {
		t.nodeBytes -= branchBytes
	}
	n.kids = slices.Delete(n.kids, i, i+1)
}
