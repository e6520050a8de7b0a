package engine

import (
	"math/bits"
	"math/rand/v2"
	"runtime"

	"github.com/brinkcache/brink/engine/internal/slab"
)

// An evictor looks at runs of neighbouring entries, which cost few cache
// misses, and keeps the best victims that it has seen. It holds one lock at a
// time. A budget has one for each client that is evicting.
type evictor struct {
	budget *budget
	client *Client

	policy Policy
	lots   []lot // the shards that have candidates under policy
	draws  int   // until lots are counted again
	// hand is where the last run began, as a fraction of all the lots. It moves by the golden ratio,
	// which spreads runs so evenly that they find as good victims as twice as many random ones.
	hand uint64

	victims  []victim // the best last
	unserved int      // victims of this step that were in slots where nothing may be evicted
}

// A lot is a shard's chance to be drawn.
type lot struct {
	space *Space
	shard int
	end   int64 // the candidates of this shard and all before it
}

// A victim is an entry as it was seen. Whatever is there with the same usage later ranks as high.
type victim struct {
	lot
	ref   slab.Ref
	usage usage
	rank  float64
}

const (
	keptVictims = 16
	runLength   = 10
	// entriesPerSample is how many entries one of maxmemory-samples stands for.
	entriesPerSample = 2
	lotDraws         = 256
	goldenStep       = 0x9e3779b97f4a7c15

	// fruitlessRuns is how many runs may find only young keys, or a locked shard, before that has to do.
	fruitlessRuns = 32

	// stepEvictions take about a quarter of a millisecond.
	stepEvictions = 256
)

// MakeRoom evicts until size more bytes fit in the space's budget, or no policy
// allows more. The caller must hold no lock. After the limit was lowered, it
// leaves most of the difference to the Janitor.
func (s *Space) MakeRoom(size int) {
	b := s.budget
	for b.evict(size, true) && b.charged.Load()+int64(size) > b.ceiling.Load() {
		runtime.Gosched()
	}
}

// evict does a bounded part of making room, and reports whether more can be done.
func (b *budget) evict(size int, mayWait bool) (more bool) {
	if b.excess(size) <= 0 {
		return false
	}
	v := b.evictors.Get().(*evictor)
	defer b.evictors.Put(v)
	more = v.step(size, mayWait)
	v.client.serveReady()
	return more
}

// evictBeside is evict for a client that holds locks. It waits for no other,
// and leaves those who are blocked on a victim for that client to serve.
func (b *budget) evictBeside(holder *Client, size int) (more bool) {
	v := b.evictors.Get().(*evictor)
	defer b.evictors.Put(v)
	more = v.step(size, false)
	holder.ready, v.client.ready = append(holder.ready, v.client.ready...), nil
	holder.tx.engine.pool.Trim(trimPages)
	return more
}

func (v *evictor) step(size int, mayWait bool) (more bool) {
	defer v.client.PublishFigures()
	v.unserved = 0
	for range stepEvictions {
		if v.client.tx.engine.servesNone() || !v.search(mayWait) {
			return false
		}
		best := v.victims[len(v.victims)-1]
		v.victims = v.victims[:len(v.victims)-1]
		if v.remove(best, mayWait && len(v.victims) == 0); v.budget.excess(size) <= 0 {
			return false
		}
	}
	return v.unserved < stepEvictions
}

// search looks at more entries, and reports whether there is a victim.
func (v *evictor) search(mayWait bool) bool {
	wanted := int(v.budget.samples.Load()) * entriesPerSample
	if len(v.victims) == 0 {
		wanted *= 2
	}
	for fruitless := 0; ; {
		if v.draws--; v.draws < 0 && !v.countLots() {
			return false
		}
		v.hand += goldenStep
		from, within := v.lotAt(v.hand)
		seen := v.sample(from, within, mayWait && fruitless > fruitlessRuns)
		wanted -= seen
		found := len(v.victims) > 0
		switch {
		case found && (fruitless >= fruitlessRuns || wanted <= 0 && v.victims[len(v.victims)-1].rank >= 0):
			return true
		case fruitless >= fruitlessRuns && !mayWait:
			return false
		case fruitless >= fruitlessRuns:
			v.draws = 0
		}
		if seen == 0 || wanted <= 0 {
			fruitless++
		}
	}
}

// countLots lists the shards to draw from, and reports whether there are any.
// Ranks compare only within a policy, so the policies of a budget take turns.
func (v *evictor) countLots() bool {
	v.lots, v.draws = v.lots[:0], 0
	v.addLots(func(p Policy) bool { return p != NoEviction })
	if len(v.lots) == 0 {
		return false
	}
	drawn, _ := v.lotAt(rand.Uint64())
	if policy := drawn.space.Policy(); policy != v.policy {
		v.policy, v.victims = policy, v.victims[:0]
	}
	v.lots = v.lots[:0]
	if v.addLots(func(p Policy) bool { return p == v.policy && p != NoEviction }); len(v.lots) == 0 {
		return v.countLots() // They have changed meanwhile.
	}
	v.draws = int(min(lotDraws, v.lots[len(v.lots)-1].end/runLength))
	return true
}

func (v *evictor) addLots(takesPart func(Policy) bool) {
	var total int64
	for _, space := range v.budget.spaces {
		policy := space.Policy()
		if !takesPart(policy) {
			continue
		}
		for i := range space.shards {
			if n := space.shards[i].candidates(policy); n > 0 {
				total += n
				v.lots = append(v.lots, lot{space, i, total})
			}
		}
	}
}

// lotAt returns the lot at a fraction of them all, and how far into it that is. Fractions are of 1<<64.
func (v *evictor) lotAt(fraction uint64) (found lot, within uint64) {
	// Shards hold about as much as one another, so the lot is at or near its even share.
	total := v.lots[len(v.lots)-1].end
	whole, part := bits.Mul64(fraction, uint64(total))
	share, _ := bits.Mul64(fraction, uint64(len(v.lots)))
	n, i := int64(whole), int(share)
	for v.lots[i].end <= n {
		i++
	}
	for i > 0 && v.lots[i-1].end > n {
		i--
	}
	var start int64
	if i > 0 {
		start = v.lots[i-1].end
	}
	within, _ = bits.Div64(uint64(n-start), part, uint64(v.lots[i].end-start))
	return v.lots[i], within
}

func (l lot) lock(wait bool) (s *shard, locked bool) {
	if s = &l.space.shards[l.shard]; wait {
		s.mu.Lock()
		return s, true
	}
	return s, s.mu.TryLock()
}

// sample ranks a run of a shard's candidates, and returns its length.
func (v *evictor) sample(from lot, within uint64, wait bool) (seen int) {
	shard, locked := from.lock(wait)
	if !locked {
		return 0
	}
	defer shard.mu.Unlock()
	s, volatile := shard.store, v.policy.volatile()
	if s == nil {
		return 0
	}
	skip := func(page int) bool { return volatile && (page >= len(s.due) || s.due[page] == never) }
	for ref, item := range s.heap.Around(within, skip) {
		e := entry(item)
		if volatile && e.deadline() == NoDeadline || e.pinned() {
			continue
		}
		if rank := v.budget.rank(v.policy, e); len(v.victims) < keptVictims || rank > v.victims[0].rank {
			v.keep(victim{from, ref, e.usage(), rank})
		}
		if seen++; seen == runLength {
			break
		}
	}
	return seen
}

func (v *evictor) keep(next victim) {
	if len(v.victims) == keptVictims {
		v.victims = v.victims[:copy(v.victims, v.victims[1:])]
	}
	i := len(v.victims)
	v.victims = append(v.victims, next)
	for ; i > 0 && v.victims[i-1].rank > next.rank; i-- {
		v.victims[i] = v.victims[i-1]
	}
	v.victims[i] = next
}

// remove evicts a victim, unless it has been used or has gone since it was seen.
func (v *evictor) remove(chosen victim, wait bool) {
	shard, locked := chosen.lock(wait)
	if !locked {
		return
	}
	tx := &v.client.tx
	tx.adopt(chosen.space, chosen.shard)
	if s := shard.store; s != nil && s.heap.Live(chosen.ref) && chosen.space.Policy() == v.policy {
		if e := s.entry(uint32(chosen.ref)); e.usage() == chosen.usage && !e.pinned() && (!v.policy.volatile() || e.deadline() != NoDeadline) {
			if k := tx.Peek(s.name(e)); tx.engine.Mode(k.slot) == Served {
				k.evict(v.policy)
			} else {
				v.unserved++
			}
		}
	}
	tx.end()
}

// adopt begins a transaction on a shard that its caller has locked.
func (tx *Tx) adopt(space *Space, shard int) {
	tx.client.ForgetLoss() // Its client is the engine's own, which sends no replies.
	tx.begin()
	tx.space = space
	tx.held.add(space.index, 1<<shard)
}

func (k *Key) evict(policy Policy) {
	if k.entry == nil {
		return
	}
	b := k.shard.budget
	if policy.byFrequency() {
		count := b.clock.merit(k.entry.usage())
		b.noteEviction(count)
		k.shard.store.remember(k.hash, count)
	}
	b.clock.turn(int64(k.Footprint()), b.limit.Load())
	k.tx.expired = true
	k.tx.Count(Evicted, 1)
	if !k.space.partial {
		k.Delete()
		k.Notify(EventEvicted, "evicted")
	} else if k.Drop(); k.space.forget != nil {
		k.space.forget(k.name)
	}
}
