package engine

import (
	"math/bits"

	"github.com/brinkcache/brink/engine/internal/slab"
)

// PrefetchWindow keeps a core as busy with cache misses as it can be.
const PrefetchWindow = 32

// whereabouts say where a key is to be found.
type whereabouts struct {
	hash uint64
	// guess, unless zero, is an entry that was or seemed to be the key's, at a version of
	// its heap. If that version lasts, the entry is live and may spare a search.
	version uint64
	guess   slab.Ref
	slot    Slot
	located bool // in a Call: hash and slot are those of its likely key
}

func (w *whereabouts) guessHolds(s *store) bool {
	return w.guess != 0 && s != nil && s.heap.Version() == w.version
}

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
		if call.guess = 0; call.Spec == nil || call.Spec.LikelyKey == 0 || call.Spec.LikelyKey >= len(call.Args) {
			continue
		}
		c.tx.engine.locate(call)
		// One large shard speaks for the rest, whose figures would cost a miss each.
		if shard := &space.shards[call.slot.shard()]; w.count > 0 || shard.worthPrefetching(call.Spec) {
			w.add(shard, &call.whereabouts)
			members = members || call.Spec.Member != 0 && shard.collected.Load() > 0
		}
	}
	if c.touched = w.load(); members {
		c.touched += w.loadMembers(calls)
	}
	w.unlock()
}

// prefetchPlanned is Prefetch for the keys of one transaction, whose locks it has just taken.
func (tx *Tx) prefetchPlanned() {
	const fewest = 3 // for which the overlap repays the work
	keys := tx.handles.all[:tx.handles.open]
	for len(keys) > 0 && keys[0].guess != 0 { // A pipeline's Prefetch has been there.
		keys = keys[1:]
	}
	if len(keys) < fewest {
		return
	}
	w := window{held: allShards}
	for _, k := range keys {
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
	probes [PrefetchWindow]probe

	space *Space
	held  uint64 // a bit for each shard that is locked
	// brief finds a few addresses under their shards' locks, but loads them after. That
	// takes more locking, but locks held through the misses would stall the other cores.
	brief bool
}

// briefGroup is how many locks a brief window holds at once.
const briefGroup = 4

type probe struct {
	key   *whereabouts
	shard *shard
	store *store // as of the latest visit
}

func (w *window) add(s *shard, key *whereabouts) {
	w.probes[w.count].shard, w.probes[w.count].key = s, key
	w.count++
}

// visit locks a slot's shard and returns its store, or nil if it is busy or empty.
func (w *window) visit(s *shard, slot Slot) *store {
	if bit := uint64(1) << slot.shard(); w.held&bit == 0 {
		if !s.mu.TryLock() {
			return nil
		}
		w.held |= bit
	}
	return s.store
}

// visitSome visits the first of some probes, and returns them.
func (w *window) visitSome(probes []probe) []probe {
	if w.brief {
		probes = probes[:min(len(probes), briefGroup)]
	}
	for i := range probes {
		p := &probes[i]
		p.store = w.visit(p.shard, p.key.slot)
	}
	return probes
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

// load gives each key its guess, and empties the window. Its result means
// nothing, but must be used for the loads to happen. A key costs four misses:
// table, bucket, page and entry. Each has a loop of its own, so short that many are in flight.
func (w *window) load() (touched uint32) {
	probes := w.probes[:w.count]
	if w.count = 0; len(probes) == 0 {
		return 0
	}
	var homes [PrefetchWindow]*uint32
	count := 0
	for rest := probes; len(rest) > 0; w.leave() {
		group := w.visitSome(rest)
		for _, p := range group {
			if p.store != nil {
				if homes[count] = p.store.table(p.key.slot).Home(p.key.hash); homes[count] != nil {
					count++
				}
			}
		}
		rest = rest[len(group):]
	}
	touched = touchWords(homes[:count])
	var entries [PrefetchWindow]entry
	queues := make([]*ghost, 0, PrefetchWindow) // which keys that are created will look in
	count = 0
	for rest := probes; len(rest) > 0; w.leave() {
		group := rest
		if w.brief {
			group = w.visitSome(rest)
		}
		for _, p := range group {
			if p.store != nil {
				p.key.guess = slab.Ref(p.store.table(p.key.slot).Guess(p.key.hash))
			}
		}
		for _, p := range group {
			switch {
			case p.store == nil:
			case p.key.guess != 0:
				p.key.version, entries[count] = p.store.heap.Version(), p.store.heap.Bytes(p.key.guess)
				count++
			default: // The key may be about to be made.
				if entries[count] = p.store.heap.Next(); entries[count] != nil {
					count++
				}
				if p.store.ghosts != nil {
					queues = append(queues, &p.store.ghosts.queue(p.key.hash)[0])
				}
			}
		}
		rest = rest[len(group):]
	}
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
