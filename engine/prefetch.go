package engine

import "math/bits"

// PrefetchWindow is about how many cache misses a core can have in flight.
const PrefetchWindow = 16

// Prefetch brings the buckets and entries of up to PrefetchWindow pipelined
// calls into the processor's cache, so that their misses overlap instead of
// following one another. It changes nothing and waits for no lock. A call
// without a Spec is skipped.
func (c *Client) Prefetch(calls []Call) {
	space := c.tx.space
	var (
		tried, locked uint64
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
			stores[i] = shard.store
		}
	}
	if locked == 0 {
		return
	}
	// Taking a lock waits for earlier loads, so none is taken between these.
	touched := c.touched
	for i := range calls {
		if s := stores[i]; s != nil {
			touched += s.table(calls[i].slot).Touch(calls[i].hash)
		}
	}
	for i := range calls {
		if s := stores[i]; s != nil {
			refs[i] = s.table(calls[i].slot).Guess(calls[i].hash)
		}
	}
	for i, ref := range refs {
		if ref != 0 {
			e := stores[i].entry(ref)
			touched += uint32(e[0]) + uint32(e[min(len(e)-1, cacheLine)])
		}
	}
	c.touched = touched + prefetchMembers(calls, &stores, &refs)
	for ; locked != 0; locked &= locked - 1 {
		space.shards[bits.TrailingZeros64(locked)%shardCount].mu.Unlock()
	}
}

const (
	cacheLine = 64

	// With fewer keys a shard, a space fits in the cache anyway.
	minPrefetchKeys = 256
)
