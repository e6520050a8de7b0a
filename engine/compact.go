package engine

import (
	"hash/maphash"

	"github.com/brinkcache/brink/engine/internal/slab"
	"github.com/brinkcache/brink/engine/internal/table"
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
	return s.shelveTables(quiet, work)
}

// A shelving is what a store knows of the latest time that it gathered its small tables.
type shelving struct {
	shelf   table.Shelf
	keys    int    // at that time
	version uint64 // of the heap, when the shelf was last looked at
}

const (
	// A quiet store's tables are gathered again once its number of keys has changed by this part.
	reshelveShare = 16
	// bytesPerWork is how many can be copied in the time that a key takes to move.
	bytesPerWork = 1 << 10
)

// shelveTables gathers the small tables, if that is worth it, and returns what is left of the work.
func (s *store) shelveTables(quiet bool, work int) int {
	p := &s.shelving
	change := max(s.keys-p.keys, p.keys-s.keys)
	switch {
	case work <= 0:
		return work
	case quiet && change > max(slotsPerShard, p.keys/reshelveShare):
		p.keys = s.keys
	case p.shelf.Empty() || change == 0 && p.version == s.heap.Version():
		return work
	default: // A store that stays busy must not keep a shelf that its tables have left.
		p.version = s.heap.Version()
		if total, astray := p.shelf.Astray(s.tables[:]); astray <= total {
			return work - 1
		}
	}
	p.shelf.Gather(s.tables[:])
	return work - pageWork - min(s.keys*table.BytesPerRef/bytesPerWork, stepWork/4)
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
	name := s.name(e)
	s.table(SlotOf(name)).Replace(maphash.Bytes(s.seed, name), uint32(from), uint32(to))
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
// If they, those in the slabs and the receipts are too many, full budgets evict that much more,
// but refuse nothing for it. It reports whether any budget is nearly full.
func (e *Engine) ChargeWaste(heapHoles int) (nearlyFull bool) {
	used, collected := e.UsedMemory(), e.CollectedMemory()
	pooled := used - collected
	waste := heapHoles + e.ReceiptMemory() + collected/reserveShare + e.pool.Taken() - pooled - pooled/wasteShare - freeWaste
	for _, b := range e.budgets {
		data, limit := b.charged.Load()-b.waste.Load(), b.limit.Load()
		share := min(int64(float64(max(waste, 0))*float64(data)/float64(used)), limit/maxWasteShare)
		b.charged.Add(share - b.waste.Swap(share))
		nearlyFull = nearlyFull || data > limit/2
	}
	return nearlyFull
}
