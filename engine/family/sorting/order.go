package sorting

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/family/list"
	"github.com/brinkcache/brink/engine/family/set"
	"github.com/brinkcache/brink/engine/family/zset"
)

const errWeight engine.Error = "ERR One or more scores can't be converted into double"

// An item is an element and what it is sorted by.
type item struct {
	element []byte
	score   float64
	text    []byte // with ALPHA; nil, if missing, comes first
}

// itemsOf returns a collection's elements in its own order.
func itemsOf(k *engine.Key) (items []item, err error) {
	add := func(element []byte) bool {
		k.Tx().Pace()
		items = append(items, item{element: present(element)})
		return true
	}
	switch k.Type() {
	case engine.TypeNone, engine.TypeList:
		list.All(k)(add)
	case engine.TypeSet:
		members := set.Read(k)
		items = make([]item, 0, members.Len())
		members.All()(add)
	case engine.TypeSortedSet:
		z := zset.Of(k)
		items = make([]item, 0, z.Len())
		z.Walk(0, z.Len(), false, func(member []byte, _ float64) bool { return add(member) })
	default:
		return nil, engine.ErrWrongType
	}
	return items, nil
}

// arrange returns the items within the query's limit, in its order.
func (q *query) arrange(k *engine.Key) ([]item, error) {
	if err := q.checkSlots(k); err != nil {
		return nil, err
	}
	items, err := itemsOf(k)
	if err != nil {
		return nil, err
	}
	if q.unsorted && k.Type() == engine.TypeSet && (q.destination > 0 || k.Tx().InScript()) {
		// A set has no order of its own, and these must not depend on chance.
		q.unsorted, q.alpha, q.by = false, true, pattern{itself: true}
	}
	first, end := min(max(q.offset, 0), int64(len(items))), int64(len(items))
	if q.count >= 0 {
		end = first + min(q.count, end-first)
	}
	switch {
	case !q.unsorted:
		if err := q.weigh(k.Tx(), items); err != nil {
			return nil, err
		}
		sortFirst(items, int(end), q.order(k.Tx()))
	case q.descending && k.Type() != engine.TypeSet:
		slices.Reverse(items)
	}
	return items[first:end], nil
}

func (q *query) weigh(tx *engine.Tx, items []item) (err error) {
	for i := 0; i < len(items) && err == nil; i++ {
		it := &items[i]
		if weight := q.lookup(tx, &q.by, it.element); q.alpha {
			it.text = weight
		} else if weight != nil {
			it.score, err = arg.FloatOr(weight, errWeight)
		}
	}
	return err
}

// order returns the query's comparison, which paces the transaction.
func (q *query) order(tx *engine.Tx) func(a, b item) int {
	return func(a, b item) (order int) {
		if tx.Pace(); !q.alpha {
			order = cmp.Compare(a.score, b.score)
		} else if order = bytes.Compare(a.text, b.text); order == 0 {
			order = int(engine.OneIf(a.text != nil) - engine.OneIf(b.text != nil))
		}
		if order == 0 {
			order = bytes.Compare(a.element, b.element)
		}
		if q.descending {
			return -order
		}
		return order
	}
}

// sortFirst puts the count lowest items first, in order, and overwrites the
// rest. It sorts twice that many at a time, so it takes O(n log count).
func sortFirst(items []item, count int, compare func(a, b item) int) {
	if count == 0 {
		return
	}
	best := items[:min(2*count, len(items))]
	rest := items[len(best):]
	slices.SortFunc(best, compare)
	best = best[:count]
	for _, it := range rest {
		if compare(it, best[count-1]) >= 0 {
			continue
		}
		if best = append(best, it); len(best) == 2*count {
			slices.SortFunc(best, compare)
			best = best[:count]
		}
	}
	slices.SortFunc(best, compare)
}
