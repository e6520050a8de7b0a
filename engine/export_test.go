package engine

// SlabsInUse returns the bytes of the pages that hold entries.
func (e *Engine) SlabsInUse() int { return e.pool.Taken() }

// SmallTableBytes returns the size of the buckets of a shard's small tables.
func (s *Space) SmallTableBytes(shard int) int {
	store := s.shards[shard].store
	total, _ := store.packing.shelf.Astray(store.tables[:])
	return total
}
