package engine

import (
	"math/bits"

	"github.com/brinkcache/brink/engine/internal/slab"
)

// PrefetchWindow keeps a core as busy with cache misses as it can be, and is still
// brief enough to hold locks for.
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

// Prefetch brings the buckets and entries of up to PrefetchWindow pipelined
// calls into the processor's cache, so that their misses overlap instead of
// following one another. It changes nothing and waits for no lock. A call
// without a Spec is skipped.
func (c *Client) Prefetch(calls []Call) { c.prefetchIn(c.tx.space, calls) }

func (c *Client) prefetchIn(space *Space, calls []Call) {
	var (
		tried, locked uint64
		members       bool
		w             window
	)
	calls = calls[:min(len(calls), PrefetchWindow)]
	for i := range calls {
		call := &calls[i]
		if call.glimpse.store = nil; call.Spec == nil || call.Spec.LikelyKey == 0 || call.Spec.LikelyKey >= len(call.Args) {
			continue
		}
		c.tx.engine.locate(call)
		shard, bit := &space.shards[call.slot.shard()], uint64(1)<<call.slot.shard()
		if tried&bit == 0 && shard.worthPrefetching(call.Spec) && shard.mu.TryLock() {
			locked |= bit
		}
		if tried |= bit; locked&bit != 0 && shard.store != nil {
			w.add(shard.store, &call.whereabouts)
			members = members || call.Spec.Member != 0
		}
	}
	// Taking a lock waits for earlier loads, so none is taken between these.
	if c.touched = w.load(); members {
		c.touched += prefetchMembers(calls)
	}
	for ; locked != 0; locked &= locked - 1 {
		space.shards[bits.TrailingZeros64(locked)%shardCount].mu.Unlock()
	}
}

// prefetchPlanned is Prefetch for the keys of one transaction, whose locks it has just taken.
func (tx *Tx) prefetchPlanned() {
	const fewest = 3 // for which the overlap repays the work
	if tx.handles.open < fewest {
		return
	}
	var w window
	for _, k := range tx.handles.all[:tx.handles.open] {
		if s := k.shard.store; s != nil && s.keys >= minPrefetchKeys {
			if w.add(s, &k.whereabouts); w.count == PrefetchWindow {
				tx.client.touched += w.load()
			}
		}
	}
	tx.client.touched += w.load()
}

// A window is keys whose stores are locked, to be loaded together.
type window struct {
	count  int
	stores [PrefetchWindow]*store
	keys   [PrefetchWindow]*whereabouts
}

func (w *window) add(s *store, key *whereabouts) {
	w.stores[w.count], w.keys[w.count] = s, key
	w.count++
}

// load gives each key its glimpse, and empties the window. Addresses are gathered
// first: the shorter a loop, the more of its loads are in flight. For the result, see sum.
func (w *window) load() (touched uint32) {
	keys := w.keys[:w.count]
	if w.count = 0; len(keys) == 0 {
		return 0
	}
	var homes [PrefetchWindow]*uint32
	count := 0
	for i, key := range keys {
		if homes[count] = w.stores[i].table(key.slot).Home(key.hash); homes[count] != nil {
			count++
		}
	}
	touched = sum(homes[:count])
	var ends [2 * PrefetchWindow]*byte
	count, long := 0, false
	for i, key := range keys {
		s := w.stores[i]
		key.glimpse.store, key.glimpse.entry = nil, nil
		if ref := s.table(key.slot).Guess(key.hash); ref != 0 {
			e := s.entry(ref)
			g := &key.glimpse
			g.store, g.frees, g.ref, g.entry = s, s.heap.Frees(), slab.Ref(ref), e
			ends[count], ends[count+1] = &e[0], &e[min(len(e)-1, cacheLine)]
			count, long = count+2, long || len(e) > 2*cacheLine
		}
	}
	touched += uint32(sum(ends[:count]))
	for i := 0; long && i < len(keys); i++ {
		// A packed value is read through, and each item says where the next one is.
		if e := keys[i].glimpse.entry; len(e) <= slab.MaxSmall {
			for at := 2 * cacheLine; at < len(e); at += cacheLine {
				touched += uint32(e[at])
			}
		}
	}
	return touched
}

const (
	cacheLine = 64

	// With fewer keys a shard, a space fits in the cache anyway.
	minPrefetchKeys = 32
)

// sum loads from each address. Its result means nothing, but must be used for the loads to happen.
func sum[T byte | uint32](addresses []*T) (total T) {
	for _, address := range addresses {
		total += *address
	}
	return total
}
