package engine

import "github.com/brinkcache/brink/engine/internal/dict"

// An Indexed Object finds its members through a dict, which Prefetch can warm.
type Indexed interface {
	Object
	Members() *dict.Dict
}

// An Ordered Object also keeps its members in an order, which Prefetch can warm after their records.
type Ordered interface {
	Indexed
	PrefetchOrder(batch MemberCalls)
}

// MemberCalls are calls on one Object. They are passed by value, which keeps them off the heap.
type MemberCalls struct {
	Count int
	All   [PrefetchWindow]MemberCall
}

// A MemberCall is a call that names a member, and the record that is most likely that member's, or zero.
type MemberCall struct {
	Spec   *Spec
	Args   [][]byte
	Record dict.Ref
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

		ordered Ordered // the first; a pipeline seldom has many calls on each of several
		batch   MemberCalls
		places  [PrefetchWindow]uint8 // of the batch's calls, among the dicts
	)
	for i := range calls {
		call := &calls[i]
		if call.guess == 0 || call.Spec.Member == 0 || call.Spec.Member >= len(call.Args) {
			continue
		}
		s := w.visit(&w.space.shards[call.slot.shard()], call.slot) // A dict is read under its lock throughout.
		if !call.guessHolds(s) {
			continue
		}
		e := s.entry(uint32(call.guess))
		if !e.boxed() {
			continue
		}
		object, ok := s.boxes[e.box()].object.(Indexed)
		if !ok {
			continue
		}
		dicts[count] = object.Members()
		hashes[count] = dicts[count].HashOf(call.Args[call.Spec.Member])
		if o, ok := object.(Ordered); ok && (ordered == nil || o == ordered) {
			ordered, places[batch.Count], batch.All[batch.Count] = o, uint8(count), MemberCall{Spec: call.Spec, Args: call.Args}
			batch.Count++
		}
		count++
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
	if batch.Count > 1 {
		for i, place := range places[:batch.Count] {
			batch.All[i].Record = guesses[place]
		}
		ordered.PrefetchOrder(batch)
	}
	return touched
}
