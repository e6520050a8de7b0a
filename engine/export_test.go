package engine

// SlabsInUse returns the bytes of the pages that hold entries.
func (e *Engine) SlabsInUse() int { return e.pool.Taken() }

// AstrayTableBytes returns the size of a shard's small tables that are not on its shelf, and of the gaps there.
func (s *Space) AstrayTableBytes(shard int) int {
	store := s.shards[shard].store
	_, astray := store.shelving.shelf.Astray(store.tables[:])
	return astray
}
