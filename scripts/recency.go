package scripts

import (
	"math"
	"sync/atomic"
)

// A recency says when an item of a cache was last used, by a clock that moves
// only when the cache gains an item. So a hit on a hot item writes nothing.
type recency struct{ time atomic.Int64 }

// pinned is the time of an item that must stay.
const pinned = math.MaxInt64

func (r *recency) pin() { r.time.Store(pinned) }

// tick stamps a new item, and leaves the clock ahead of it.
func (r *recency) tick(clock *recency) { r.time.Store(clock.time.Add(2) - 1) }

// catchUp stamps an item that is being used.
func (r *recency) catchUp(clock *recency) {
	if then, now := r.time.Load(), clock.time.Load(); then < now {
		r.time.CompareAndSwap(then, now)
	}
}

// leastRecent finds the item to evict by looking at all, which is nothing beside compiling the new one.
func leastRecent[K comparable, V any](items map[K]V, lastUse func(V) *recency) (oldest K, ok bool) {
	earliest := int64(pinned)
	for key, item := range items {
		if time := lastUse(item).time.Load(); time < earliest {
			oldest, earliest, ok = key, time, true
		}
	}
	return oldest, ok
}
