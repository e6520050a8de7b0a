package engine

import (
	"math/bits"

	"github.com/brinkcache/brink/engine/internal/dict"
)

// An Indexed Object finds its members through a dict, which Prefetch can warm.
type Indexed interface {
	Object
	Members() *dict.Dict
}

// With fewer bytes in its shard, a collection fits in the cache anyway.
const minPrefetchBytes = 512 << 10

func (s *shard) worthPrefetching(spec *Spec) bool {
	return s.keys.Load() >= minPrefetchKeys || spec.Member != 0 && s.bytes.Load() >= minPrefetchBytes
}

// prefetchMembers does for the members that calls name what Prefetch has done
// for their keys.
func prefetchMembers(space *Space, calls []Call) (touched uint32) {
	var (
		dicts  [PrefetchWindow]*dict.Dict
		hashes [PrefetchWindow]uint64
		count  int
		locked uint64
	)
	for i := range calls {
		call, g := &calls[i], &calls[i].glimpse
		if g.store == nil || call.Spec.Member == 0 || call.Spec.Member >= len(call.Args) {
			continue
		}
		shard, bit := &space.shards[call.slot.shard()], uint64(1)<<call.slot.shard()
		if locked&bit == 0 && !shard.mu.TryLock() {
			continue
		}
		if locked |= bit; !g.holds(shard.store) || !g.entry.boxed() {
			continue
		}
		if object, ok := g.store.boxes[g.entry.box()].object.(Indexed); ok {
			dicts[count] = object.Members()
			hashes[count] = dicts[count].HashOf(call.Args[call.Spec.Member])
			count++
		}
	}
	for i, d := range dicts[:count] {
		touched += d.TouchBucket(hashes[i])
	}
	var guesses [PrefetchWindow]dict.Ref
	for i, d := range dicts[:count] {
		guesses[i] = d.Guess(hashes[i])
	}
	for i, d := range dicts[:count] {
		touched += d.TouchRecord(guesses[i])
	}
	for ; locked != 0; locked &= locked - 1 {
		space.shards[bits.TrailingZeros64(locked)%shardCount].mu.Unlock()
	}
	return touched
}
