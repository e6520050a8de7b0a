package engine

import (
	"math/bits"

	"github.com/brinkcache/brink/engine/internal/slab"
)

// PrefetchWindow keeps a core as busy with cache misses as it can be.
const PrefetchWindow = 32

// whereabouts say where a key is to be found.
type whereabouts struct {
	slot    Slot
	hash    uint64
	glimpse glimpse
}

// A glimpse is the entry that Prefetch took for a call's key. If its store has
// freed nothing since, the entry is still live and the call need not search again.
type glimpse struct {
	store *store
	frees uint64
	ref   slab.Ref
	entry entry
}

func (g *glimpse) holds(s *store) bool { return s == g.store && s.heap.Frees() == g.frees }

// Prefetch brings the buckets and entries of up to PrefetchWindow pipelined
// calls into the processor's cache, so that their misses overlap instead of
// following one another. It changes nothing and waits for no lock. A call
// without a Spec is skipped.
func (c *Client) Prefetch(calls []Call) { c.prefetchIn(c.tx.space, calls) }

func (c *Client) prefetchIn(space *Space, calls []Call) {
	w := window{space: space, brief: c.tx.engine.parallel}
	members := false
	calls = calls[:min(len(calls), PrefetchWindow)]
	for i := range calls {
		call := &calls[i]
		if call.glimpse.store = nil; call.Spec == nil || call.Spec.LikelyKey == 0 || call.Spec.LikelyKey >= len(call.Args) {
			continue
		}
		c.tx.engine.locate(call)
		if shard := &space.shards[call.slot.shard()]; shard.worthPrefetching(call.Spec) {
			w.add(shard, &call.whereabouts)
			members = members || call.Spec.Member != 0
		}
	}
	if c.touched = w.load(); members && w.boxes {
		c.touched += w.loadMembers(calls)
	}
	w.unlock()
}

// prefetchPlanned is Prefetch for the keys of one transaction, whose locks it has just taken.
func (tx *Tx) prefetchPlanned() {
	const fewest = 3 // for which the overlap repays the work
	if tx.handles.open < fewest {
		return
	}
	w := window{held: allShards}
	for _, k := range tx.handles.all[:tx.handles.open] {
		if k.shard.keys.Load() >= minPrefetchKeys {
			if w.add(k.shard, &k.whereabouts); w.count == PrefetchWindow {
				tx.client.touched += w.load()
			}
		}
	}
	tx.client.touched += w.load()
}

// A window is keys to be loaded together.
type window struct {
	count  int
	shards [PrefetchWindow]*shard
	keys   [PrefetchWindow]*whereabouts

	space *Space
	held  uint64 // a bit for each shard that is locked
	// brief finds an address under its shard's lock, but loads it after. That takes
	// more locking, but locks held through the misses would stall the other cores.
	brief bool
	boxes bool // some of its stores have large values
}

func (w *window) add(s *shard, key *whereabouts) {
	w.shards[w.count], w.keys[w.count] = s, key
	w.count++
}

// visit locks a slot's shard and returns its store, or nil if it is busy or empty.
func (w *window) visit(s *shard, slot Slot) *store {
	if bit := uint64(1) << slot.shard(); w.held&bit == 0 {
		if w.leave(); !s.mu.TryLock() {
			return nil
		}
		w.held |= bit
	}
	return s.store
}

func (w *window) leave() {
	if w.brief {
		w.unlock()
	}
}

func (w *window) unlock() {
	for ; w.held != 0; w.held &= w.held - 1 {
		w.space.shards[bits.TrailingZeros64(w.held)%shardCount].mu.Unlock()
	}
}

// load gives each key its glimpse, and empties the window. Its result means
// nothing, but must be used for the loads to happen.
func (w *window) load() (touched uint32) {
	keys := w.keys[:w.count]
	if w.count = 0; len(keys) == 0 {
		return 0
	}
	var homes [PrefetchWindow]*uint32
	count := 0
	for i, key := range keys {
		if s := w.visit(w.shards[i], key.slot); s != nil {
			if homes[count] = s.table(key.slot).Home(key.hash); homes[count] != nil {
				count++
			}
		}
	}
	w.leave()
	touched = touchWords(homes[:count])
	var entries [PrefetchWindow]entry
	queues := make([]*ghost, 0, PrefetchWindow) // which keys that are created will look in
	count = 0
	for i, key := range keys {
		s := w.visit(w.shards[i], key.slot)
		if s == nil {
			continue
		}
		if ref := s.table(key.slot).Guess(key.hash); ref != 0 {
			g := &key.glimpse
			g.store, g.frees, g.ref, g.entry = s, s.heap.Frees(), slab.Ref(ref), s.entry(ref)
			entries[count], w.boxes = g.entry, w.boxes || s.boxedBytes > 0
			count++
		} else if s.ghosts != nil {
			queues = append(queues, &s.ghosts.queue(key.hash)[0])
		}
	}
	w.leave()
	return touched + uint32(touchWords(queues)) + uint32(touchEntries(entries[:count]))
}

const (
	cacheLine = 64

	// With fewer keys a shard, a space fits in the cache anyway.
	minPrefetchKeys = 32
)

// These loads may meet another core's writes, which is harmless because nothing
// depends on what they read. The shorter a loop, the more of its loads are in flight.

//go:norace
func touchWords[W ghost | uint32](addresses []*W) (sum W) {
	for _, address := range addresses {
		sum += *address
	}
	return sum
}

//go:norace
func touchEntries(entries []entry) (sum byte) {
	for _, e := range entries {
		sum += e[0] + e[min(len(e)-1, cacheLine)]
	}
	// A packed value is read through, and each item says where the next one is.
	for _, e := range entries {
		for at := 2 * cacheLine; at < len(e) && len(e) <= slab.MaxSmall; at += cacheLine {
			sum += e[at]
		}
	}
	return sum
}
