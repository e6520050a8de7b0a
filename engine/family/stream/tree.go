package stream

import (
	"iter"
	"slices"
)

// fanout keeps a million items within four levels, and a leaf within a few kilobytes.
const fanout = 64

// A tree is a B+tree from IDs to values. Its zero value is empty. Pointers to
// values, and iterators, last until the next put or remove.
type tree[V any] struct {
	root node[V]
	len  int
}

// A node is a leaf, with a value for each key, or has a child for each key.
// Child i holds the IDs from keys[i] up to keys[i+1]; keys[0] is then unused.
// Only the root can be empty.
type node[V any] struct {
	keys     []ID
	values   []V
	children []*node[V]
}

// rank counts the keys that are at or below id.
func rank(keys []ID, id ID) int {
	low, high := 0, len(keys)
	if high == 0 || !id.Less(keys[high-1]) { // Most work is at the newest end.
		return high
	}
	for low < high {
		if middle := int(uint(low+high) / 2); id.Less(keys[middle]) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

func (n *node[V]) childFor(id ID) int { return rank(n.keys[1:], id) }

// search returns where id is in a leaf, or where it would go.
func (n *node[V]) search(id ID) (int, bool) {
	i := rank(n.keys, id)
	if i > 0 && n.keys[i-1] == id {
		return i - 1, true
	}
	return i, false
}

// get returns the value for id, or nil.
func (t *tree[V]) get(id ID) *V {
	n := &t.root
	for n.children != nil {
		n = n.children[n.childFor(id)]
	}
	if i, found := n.search(id); found {
		return &n.values[i]
	}
	return nil
}

// first returns the lowest item. Its value is nil if the tree is empty.
func (t *tree[V]) first() (ID, *V) {
	n := &t.root
	for n.children != nil {
		n = n.children[0]
	}
	return n.item(0)
}

// last returns the highest item. Its value is nil if the tree is empty.
func (t *tree[V]) last() (ID, *V) {
	n := &t.root
	for n.children != nil {
		n = n.children[len(n.children)-1]
	}
	return n.item(len(n.keys) - 1)
}

func (n *node[V]) item(i int) (ID, *V) {
	if uint(i) >= uint(len(n.keys)) {
		return ID{}, nil
	}
	return n.keys[i], &n.values[i]
}

// floor returns the highest item at or below id. Its value is nil if there is none.
func (t *tree[V]) floor(id ID) (ID, *V) { return t.root.floor(id) }

func (n *node[V]) floor(id ID) (key ID, value *V) {
	if n.children == nil {
		return n.item(rank(n.keys, id) - 1)
	}
	for i := n.childFor(id); i >= 0 && value == nil; i-- {
		key, value = n.children[i].floor(id)
	}
	return key, value
}

// lowest returns the first item in an interval. Its value is nil if there is none.
func (t *tree[V]) lowest(in interval) (ID, *V) {
	for key, value := range t.within(in) {
		return key, value
	}
	return ID{}, nil
}

// within iterates upward over the items in an interval.
func (t *tree[V]) within(in interval) iter.Seq2[ID, *V] {
	return func(yield func(ID, *V) bool) { t.root.walk(in, yield) }
}

func (n *node[V]) walk(in interval, yield func(ID, *V) bool) (more bool) {
	if n.children != nil {
		for _, child := range n.children[n.childFor(in.low):] {
			if !child.walk(in, yield) {
				return false
			}
		}
		return true
	}
	for i, _ := n.search(in.low); i < len(n.keys); i++ {
		if in.high.Less(n.keys[i]) || !yield(n.keys[i], &n.values[i]) {
			return false
		}
	}
	return true
}

// put sets the value for id, and returns the one that it replaces, if any.
func (t *tree[V]) put(id ID, value V) (old V, replaced bool) {
	if len(t.root.keys) == fanout {
		t.root = node[V]{keys: []ID{{}}, children: []*node[V]{new(t.root)}}
	}
	n, rightmost := &t.root, true
	for n.children != nil {
		i := n.childFor(id)
		if len(n.children[i].keys) == fanout {
			n.split(i, rightmost && i == len(n.keys)-1 && n.children[i].keys[fanout-1].Less(id))
			i = n.childFor(id)
		}
		n, rightmost = n.children[i], rightmost && i == len(n.keys)-1
	}
	i, found := n.search(id)
	if found {
		old, n.values[i] = n.values[i], value
		return old, true
	}
	n.keys, n.values = slices.Insert(n.keys, i, id), slices.Insert(n.values, i, value)
	t.len++
	return old, false
}

// split divides a full child: in half or, so that rising IDs fill their nodes, at its end.
func (n *node[V]) split(i int, atEnd bool) {
	at := fanout / 2
	if atEnd {
		at = fanout - 1
	}
	left, right := n.children[i], new(node[V])
	left.keys, right.keys = divide(left.keys, at)
	if left.children == nil {
		left.values, right.values = divide(left.values, at)
	} else {
		left.children, right.children = divide(left.children, at)
	}
	n.keys, n.children = slices.Insert(n.keys, i+1, right.keys[0]), slices.Insert(n.children, i+1, right)
}

func divide[E any](full []E, at int) (left, right []E) {
	right = append(make([]E, 0, fanout), full[at:]...)
	return slices.Delete(full, at, len(full)), right
}

// remove deletes id, and returns its value if it was there.
func (t *tree[V]) remove(id ID) (old V, removed bool) {
	if old, removed = t.root.remove(id); removed {
		t.len--
	}
	for len(t.root.children) == 1 {
		t.root = *t.root.children[0]
	}
	return old, removed
}

func (n *node[V]) remove(id ID) (old V, removed bool) {
	if n.children == nil {
		i, found := n.search(id)
		if found {
			old = n.values[i]
			n.keys, n.values = slices.Delete(n.keys, i, i+1), slices.Delete(n.values, i, i+1)
		}
		return old, found
	}
	i := n.childFor(id)
	old, removed = n.children[i].remove(id)
	switch {
	case len(n.children[i].keys) == 0:
		n.dropChild(i)
	case n.sparse(i):
		n.merge(i)
	case n.sparse(i + 1):
		n.merge(i + 1)
	}
	return old, removed
}

// sparse reports whether child i and the one before it would fill at most half a node.
func (n *node[V]) sparse(i int) bool {
	return i > 0 && i < len(n.children) && len(n.children[i-1].keys)+len(n.children[i].keys) <= fanout/2
}

// merge moves child i into the one before it.
func (n *node[V]) merge(i int) {
	left, right := n.children[i-1], n.children[i]
	if right.children != nil {
		right.keys[0] = n.keys[i]
	}
	left.keys = append(left.keys, right.keys...)
	left.values = append(left.values, right.values...)
	left.children = append(left.children, right.children...)
	n.dropChild(i)
}

func (n *node[V]) dropChild(i int) {
	n.keys, n.children = slices.Delete(n.keys, i, i+1), slices.Delete(n.children, i, i+1)
}
