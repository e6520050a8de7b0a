package engine

import "sync/atomic"

// A watch is the set of keys whose change makes a client's next MULTI fail.
type watch struct {
	keys   []watchedKey
	broken atomic.Bool
}

type watchedKey struct {
	space *Space
	name  []byte
}

// KeyChanged implements Observer.
func (w *watch) KeyChanged(Change) { w.broken.Store(true) }

// Watch makes the client's next RunAll fail if the key changes or expires first.
func (k *Key) Watch() {
	w, key, shard := &k.tx.client.watch, watchedKey{k.space, []byte(string(k.name))}, k.shard
	// Not before the commit, which may announce that opening the key expired it.
	k.tx.OnCommit(func(Position) {
		if shard.observe(key.name, w) {
			w.keys = append(w.keys, key)
		}
	})
}

// Unwatch ends the client's watches. It must be called outside any
// transaction that holds a lock.
func (c *Client) Unwatch() {
	w := &c.watch
	for _, key := range w.keys {
		key.space.Unobserve(key.name, w)
	}
	w.keys = nil
	w.broken.Store(false)
}

// WatchBroken reports whether the client's next RunAll would fail.
func (c *Client) WatchBroken() bool { return c.watch.broken.Load() }

// Watched returns how many keys the client watches.
func (c *Client) Watched() int { return len(c.watch.keys) }

func (w *watch) plan(plan *Plan) {
	for _, key := range w.keys {
		plan.Key(key.space.index, key.name)
	}
}

// end ends the watches under their locks, and reports whether they all held.
func (w *watch) end(tx *Tx) (intact bool) {
	intact = !w.broken.Swap(false)
	for _, key := range w.keys {
		k := tx.handle(key.space, key.name)
		k.shard.unobserve(key.name, w)
		if !k.loaded {
			k.load()
		}
		intact = intact && !k.changed // Loading it may have expired it.
	}
	w.keys = nil
	return intact
}
