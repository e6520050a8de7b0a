package engine

import "github.com/brinkcache/brink/engine/internal/dict"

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

// loadMembers does for the members that calls name what load has done
// for their keys.
func (w *window) loadMembers(calls []Call) (touched uint32) {
	var (
		dicts  [PrefetchWindow]*dict.Dict
		hashes [PrefetchWindow]uint64
		count  int
	)
	w.brief = false // A dict is read under its lock throughout.
	for i := range calls {
		call, g := &calls[i], &calls[i].glimpse
		if g.store == nil || call.Spec.Member == 0 || call.Spec.Member >= len(call.Args) {
			continue
		}
		if !g.holds(w.visit(&w.space.shards[call.slot.shard()], call.slot)) || !g.entry.boxed() {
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
	return touched
}
