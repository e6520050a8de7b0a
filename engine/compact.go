package engine

import (
	"hash/maphash"

	"github.com/brinkcache/brink/engine/internal/slab"
)

// Deleting keys leaves holes in pages, which only keys of the same size can
// fill. Compaction empties such pages. The fuller they are the more it costs,
// so it waits until a store is quiet, very sparse, or about to break its limit.

const (
	// tolerance is how far holes may take a budget past its limit.
	tolerance = 1.05
	// freeHoles is the bytes of holes in a shard that never hold up a write.
	freeHoles = 64 << 10
)

// tidy compacts, if that is worth it, until the work is used up, and returns what is left.
func (s *store) tidy(work int) int {
	quiet := s.heap.Used() == s.usedAtLastTidy
	s.usedAtLastTidy = s.heap.Used()
	for work > 0 && s.heap.Sparse() && (quiet || s.heap.Holes() > s.heap.Used()/2) {
		work -= pageWork + s.heap.Compact(s.relocate)
	}
	return work
}

// cramped reports whether the budget would break its limit if all its shards had as many holes.
func (s *shard) cramped() bool {
	if s.store == nil || !s.store.heap.Sparse() {
		return false
	}
	held := s.bytes.Load() + int64(s.store.heap.Holes()-freeHoles)
	return float64(held)*float64(s.budget.charged.Load()) > tolerance*float64(s.bytes.Load())*float64(s.budget.limit.Load())
}

// compactLocked keeps writers from making holes faster than the janitor closes them.
func (tx *Tx) compactLocked() {
	tx.madeHoles = false
	for shard := range tx.lockedShards {
		for work := stepWork; work > 0 && shard.cramped(); {
			work -= pageWork + shard.store.heap.Compact(shard.store.relocate)
		}
	}
}

// relocate points the store at an entry's new place. No Key may be open.
func (s *store) relocate(from, to slab.Ref, item []byte) {
	e := entry(item)
	s.table(SlotOf(e.key())).Replace(maphash.Bytes(s.seed, e.key()), uint32(from), uint32(to))
	if deadline := s.nextDeadline(e); deadline != never {
		s.schedule(to.Page(), deadline)
	}
}

const (
	// Waste up to this part of the data in slabs, and freeWaste more, is not charged.
	wasteShare = 14
	freeWaste  = 5 << 20
	// This part of the data on Go's heap is charged as waste in advance. When small
	// values replace it, the slabs grow at once, and the heap shrinks a collection later.
	reserveShare = 24
	// maxWasteShare bounds the part of a budget that waste may take.
	maxWasteShare = 2
)

// ChargeWaste takes the bytes of holes in Go's heap, which cannot be compacted.
// If they and those in the slabs are too many, full budgets evict that much more,
// but refuse nothing for it. It reports whether any budget is nearly full.
func (e *Engine) ChargeWaste(heapHoles int) (nearlyFull bool) {
	used, collected := e.UsedMemory(), e.CollectedMemory()
	pooled := used - collected
	waste := heapHoles + collected/reserveShare + e.pool.Taken() - pooled - pooled/wasteShare - freeWaste
	for _, b := range e.budgets {
		data, limit := b.charged.Load()-b.waste.Load(), b.limit.Load()
		share := min(int64(float64(max(waste, 0))*float64(data)/float64(used)), limit/maxWasteShare)
		b.charged.Add(share - b.waste.Swap(share))
		nearlyFull = nearlyFull || data > limit/2
	}
	return nearlyFull
}
