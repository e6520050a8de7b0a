package engine

// SlabsInUse returns the bytes of the pages that hold entries.
func (e *Engine) SlabsInUse() int { return e.pool.Taken() }
