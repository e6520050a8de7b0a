package engine

// A replacedStore is one that left its shard in this transaction.
type replacedStore struct {
	space   *Space
	shard   *shard
	old     *store
	dropped bool // rather than moved to another space
}

// Flush empties a space, all of which the command must have locked. It takes
// no time for each key.
func (tx *Tx) Flush(space int) {
	s := &tx.engine.spaces[space]
	tx.replaceStores(s, [shardCount]*store{}, true)
	tx.RecordIn(space, effectFlush)
}

// Swap exchanges the keys of two spaces, all of which the command must have locked.
func (tx *Tx) Swap(a, b int) {
	if a == b {
		return
	}
	first, second := &tx.engine.spaces[a], &tx.engine.spaces[b]
	tx.unloadHandles()
	fromFirst := first.stores()
	tx.replaceStores(first, second.stores(), false)
	tx.replaceStores(second, fromFirst, false)
	tx.RecordIn(a, EffectSwap, tx.FormatInt(int64(b)))
}

func (s *Space) stores() (stores [shardCount]*store) {
	for i := range s.shards {
		stores[i] = s.shards[i].store
	}
	return stores
}

func (tx *Tx) replaceStores(space *Space, stores [shardCount]*store, dropped bool) {
	if tx.held.shards[space.index] != allShards {
		panic("engine: space replaced without its locks")
	}
	if witness := tx.engine.witness.Load(); witness != nil {
		(*witness)(tx.spec, space.index, nil, true)
	}
	tx.unloadHandles()
	before, flushed := len(tx.replaced), tx.flushed
	tx.flushed = true
	for i, next := range stores {
		if shard := &space.shards[i]; shard.store != nil || next != nil {
			tx.replaced = append(tx.replaced, replacedStore{space, shard, shard.store, dropped})
			shard.store = next
		}
	}
	tx.onRollback(0, func() {
		tx.unloadHandles()
		for _, r := range tx.replaced[before:] {
			if dropped {
				r.shard.store.release()
			}
			r.shard.store = r.old
		}
		tx.replaced, tx.flushed = tx.replaced[:before], flushed
	})
}

// unloadHandles makes every handle look its key up again.
func (tx *Tx) unloadHandles() {
	for _, k := range tx.handles.all[:tx.handles.open] {
		if k.written {
			k.settle()
		}
		k.loaded, k.savedFor, k.ref, k.entry = false, 0, 0, nil
	}
}

func (tx *Tx) commitReplaced() {
	for _, r := range tx.replaced {
		r.shard.publish()
		for name := range r.shard.observers {
			tx.announceReplaced(r, []byte(name))
		}
		for name := range r.shard.waiters {
			tx.announceReplaced(r, []byte(name))
		}
	}
	for _, r := range tx.replaced {
		if r.dropped {
			r.old.release()
		}
	}
	tx.replaced = nil
}

func (tx *Tx) announceReplaced(r replacedStore, key []byte) {
	slot := SlotOf(key)
	if r.old.lookup(slot, key) != nil || r.shard.store.lookup(slot, key) != nil {
		tx.announce(r.space, r.shard, key, true)
	}
}
