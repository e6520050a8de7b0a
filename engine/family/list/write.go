package list

import (
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/internal/packed"
)

// A side is one of a list's ends.
type side bool

const (
	left  side = false
	right side = true
)

// push names the command, and so the effect and the event, that adds at this side.
func (s side) push() string {
	if s == left {
		return "lpush"
	}
	return "rpush"
}

// pop names the command, and so the effect and the event, that takes from this side.
func (s side) pop() string {
	if s == left {
		return "lpop"
	}
	return "rpop"
}

// The other effects of writes to a list.
const (
	// effectSplice takes the first index and the end of a range, and the elements that replace it.
	effectSplice = "@lsplice"
	effectRemove = "lrem"
)

// splice replaces the elements from first up to end with others, which must not
// be views of the list. It records nothing, unless that deletes the key.
func (l *list) splice(first, end int, elements [][]byte) {
	length := l.length - (end - first) + len(elements)
	switch {
	case length == 0:
		l.key.Delete()
		l.chain = nil
	case l.chain != nil:
		l.chain.splice(l.key, first, end, elements)
	default:
		data := packed.Strings(l.key.Bytes())
		start := l.offset(data, first)
		stop := data.Skip(start, end-first)
		if size := packed.Size(elements...); length <= maxPackedElements && len(data)-(stop-start)+size <= engine.MaxPacked {
			put(l.key.Splice(engine.TypeList, start, stop-start, size), elements)
		} else {
			l.box(slices.Concat(slices.Collect(data[:start].All()), elements, slices.Collect(data[stop:].All())))
		}
	}
	l.length, l.last = length, 0
}

func (l *list) box(elements [][]byte) {
	l.chain = new(chain)
	l.chain.replace(0, 0, chunksOf(nil, elements))
	l.key.Box(engine.TypeList, l.chain)
}

// push adds elements at a side, one after another.
func (l *list) push(to side, elements [][]byte) {
	switch {
	case to == right:
		l.splice(l.length, l.length, elements)
	case len(elements) == 1:
		l.splice(0, 0, elements)
	default:
		reversed := append(l.key.Tx().Views(len(elements)), elements...)
		slices.Reverse(reversed)
		l.splice(0, 0, reversed)
	}
	l.key.Record(to.push(), elements...)
}

// drop removes count elements from a side.
func (l *list) drop(from side, count int) {
	switch {
	case count == 0:
		return
	case from == left:
		l.splice(0, count, nil)
	default:
		l.splice(l.length-count, l.length, nil)
	}
	if l.length > 0 && l.key.Changed() {
		l.key.Record(from.pop(), l.key.Tx().FormatInt(int64(count)))
	}
}

// replace is splice, recorded.
func (l *list) replace(first, end int, elements [][]byte) {
	if l.splice(first, end, elements); l.length > 0 && l.key.Changed() {
		tx := l.key.Tx()
		bounds := append(tx.Views(2+len(elements)), tx.FormatInt(int64(first)), tx.FormatInt(int64(end)))
		l.key.Record(effectSplice, append(bounds, elements...)...)
	}
}

// remove takes out the first limit elements that equal target, counting from
// the right if limit is negative, or with zero all of them. It returns how many.
func (l *list) remove(target []byte, limit int64) (removed int) {
	first, end := l.length, 0
	l.matches(limit < 0, l.length, target, func(index int) bool {
		first, end, removed = min(first, index), max(end, index+1), removed+1
		return limit == 0 || int64(removed) < max(limit, -limit)
	})
	if removed == 0 {
		return 0
	}
	if end-first == removed {
		l.replace(first, end, nil)
		return removed
	}
	kept := make([][]byte, 0, end-first-removed)
	for element := range l.forward(first, end) {
		if string(element) != string(target) {
			kept = append(kept, element)
		}
	}
	if l.splice(first, end, engine.CloneArgs(kept)); l.length > 0 && l.key.Changed() {
		l.key.Record(effectRemove, l.key.Tx().FormatInt(limit), target)
	}
	return removed
}
