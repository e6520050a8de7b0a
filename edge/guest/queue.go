package guest

import "sync"

// A queue is first in, first out. Once it is empty, it leaves a large array to other queues.
type queue[T any] struct {
	items  []T
	next   int
	spares *sync.Pool // of empty arrays
}

// keptItems is a pipeline of the usual depth.
const keptItems = 128

func (q *queue[T]) all() []T { return q.items[q.next:] }
func (q *queue[T]) len() int { return len(q.items) - q.next }
func (q *queue[T]) head() *T { return &q.items[q.next] }

func (q *queue[T]) push(item T) {
	if q.next > 0 && len(q.items) == cap(q.items) && 2*q.next >= len(q.items) {
		kept := copy(q.items, q.all())
		clear(q.items[kept:])
		q.items, q.next = q.items[:kept], 0
	}
	q.items = append(q.items, item)
}

func (q *queue[T]) pop() {
	clear(q.items[q.next : q.next+1])
	if q.next++; q.len() == 0 {
		q.items, q.next = q.emptied(q.items), 0
	}
}

// emptied returns what to keep of an array that has been cleared.
func (q *queue[T]) emptied(items []T) []T {
	if cap(items) <= keptItems {
		return items[:0]
	}
	q.spares.Put(new(items[:0]))
	return nil
}

// borrow returns an empty array, or nil.
func (q *queue[T]) borrow() []T {
	if items, found := q.spares.Get().(*[]T); found {
		return *items
	}
	return nil
}
