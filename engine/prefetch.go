package engine

import (
	"cmp"
	"math/bits"

	"github.com/brinkcache/brink/engine/internal/slab"
)

// PrefetchWindow keeps a core as busy with cache misses as it can be, and is still
// brief enough to hold locks for.
const PrefetchWindow = 32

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
func (c *Client) Prefetch(calls []Call) {
	space := c.tx.space
	var (
		tried, locked uint64
		members       bool
		stores        [PrefetchWindow]*store
		refs          [PrefetchWindow]uint32
	)
	calls = calls[:min(len(calls), PrefetchWindow)]
	for i := range calls {
		call := &calls[i]
		if call.Spec == nil || call.Spec.LikelyKey == 0 || call.Spec.LikelyKey >= len(call.Args) {
			continue
		}
		c.tx.engine.locate(call)
		shard, bit := &space.shards[call.slot.shard()], uint64(1)<<call.slot.shard()
		if tried&bit == 0 && shard.worthPrefetching(call.Spec) && shard.mu.TryLock() {
			locked |= bit
		}
		if tried |= bit; locked&bit != 0 {
			stores[i], members = shard.store, members || call.Spec.Member != 0
		}
	}
	if locked == 0 {
		return
	}
	// Taking a lock waits for earlier loads, so none is taken between these.
	// Addresses are gathered first: the shorter a loop, the more of its loads are in flight.
	var homes [PrefetchWindow]*uint32
	for i := range calls {
		if homes[i] = &c.touched; stores[i] != nil {
			homes[i] = cmp.Or(stores[i].table(calls[i].slot).Home(calls[i].hash), &c.touched)
		}
	}
	touched := sum(homes[:len(calls)])
	var ends [2 * PrefetchWindow]*byte
	count := 0
	for i := range calls {
		if s := stores[i]; s != nil {
			if refs[i] = s.table(calls[i].slot).Guess(calls[i].hash); refs[i] != 0 {
				e, g := s.entry(refs[i]), &calls[i].glimpse
				g.store, g.frees, g.ref, g.entry = s, s.heap.Frees(), slab.Ref(refs[i]), e
				ends[count], ends[count+1] = &e[0], &e[min(len(e)-1, cacheLine)]
				count += 2
			}
		}
	}
	touched += uint32(sum(ends[:count]))
	for i := range calls {
		// A packed value is read through, and each item says where the next one is.
		if e := calls[i].glimpse.entry; refs[i] != 0 && len(e) <= slab.MaxSmall {
			for at := 2 * cacheLine; at < len(e); at += cacheLine {
				touched += uint32(e[at])
			}
		}
	}
	if members {
		touched += prefetchMembers(calls, &stores, &refs)
	}
	c.touched = touched
	for ; locked != 0; locked &= locked - 1 {
		space.shards[bits.TrailingZeros64(locked)%shardCount].mu.Unlock()
	}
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
