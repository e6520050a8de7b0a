package engine

import (
	"math/bits"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/brinkcache/brink/engine/internal/slab"
)

// An evictor looks at runs of neighbouring entries, and keeps the best victims
// that it has seen. Those of one shard go together, so that in looking and in
// removing alike the cache misses overlap. It holds one lock at a time. A budget
// has one for each client that is evicting.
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
	owed     int      // entries to look at, for the victims taken so far
	unserved int      // victims of this step that were in slots where nothing may be evicted
}

// A site names a shard, with no pointer to slow the sorting of victims.
type site struct{ space, shard int32 }

// A lot is a shard's chance to be drawn.
type lot struct {
	site
	end int64 // the candidates of this shard and all before it
}

// A victim is an entry as it was seen. Whatever is there with the same usage later ranks as high.
type victim struct {
	site
	ref   slab.Ref
	usage usage
	rank  float64
}

const (
	keptVictims = 40
	runLength   = 64
	// entriesPerSample is how many entries one of maxmemory-samples stands for.
	entriesPerSample = 1.6
	lotDraws         = 256
	goldenStep       = 0x9e3779b97f4a7c15

	// aheadShare is the part of a limit that may be evicted before it is needed.
	aheadShare = 1024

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
	tried := 0
	for tried < stepEvictions {
		if v.client.tx.engine.servesNone() || !v.search(mayWait) {
			return false
		}
		before := len(v.victims)
		v.removeBest(v.budget.excess(size)+v.budget.limit.Load()/aheadShare, mayWait && before == 1)
		taken := before - len(v.victims)
		tried, v.owed = tried+taken, v.owed+int(float64(taken)*float64(v.budget.samples.Load())*entriesPerSample)
		if v.budget.excess(size) <= 0 {
			return false
		}
	}
	return v.unserved < tried
}

// search looks at the entries that are owed, or more if it takes that, and reports whether there is a victim.
func (v *evictor) search(mayWait bool) bool {
	if len(v.victims) == 0 {
		v.owed = max(v.owed, 2*runLength)
	}
	for fruitless := 0; v.owed > 0 || len(v.victims) == 0 || v.victims[len(v.victims)-1].rank < 0; {
		if v.draws--; v.draws < 0 && !v.countLots() {
			return false
		}
		v.hand += goldenStep
		from, within := v.lotAt(v.hand)
		seen := v.sample(from.site, within, mayWait && fruitless > fruitlessRuns)
		v.owed = max(v.owed-seen, -runLength)
		switch {
		case fruitless < fruitlessRuns:
		case len(v.victims) > 0:
			v.owed = min(v.owed, 0)
			return true
		case !mayWait:
			return false
		default:
			v.draws = 0
		}
		if seen == 0 || v.owed <= 0 {
			fruitless++
		}
	}
	return true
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
	if policy := v.spaceOf(drawn.site).Policy(); policy != v.policy {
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
				v.lots = append(v.lots, lot{site{int32(space.index), int32(i)}, total})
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

func (v *evictor) spaceOf(at site) *Space { return &v.client.tx.engine.spaces[at.space] }

func (v *evictor) lock(at site, wait bool) (s *shard, locked bool) {
	if s = &v.spaceOf(at).shards[at.shard]; wait {
		s.mu.Lock()
		return s, true
	}
	return s, s.mu.TryLock()
}

func (p Policy) allows(e entry) bool {
	return !e.pinned() && (!p.volatile() || e.deadline() != NoDeadline)
}

// sample ranks a run of a shard's candidates, and returns its length.
func (v *evictor) sample(from site, within uint64, wait bool) (seen int) {
	shard, locked := v.lock(from, wait)
	if !locked {
		return 0
	}
	defer shard.mu.Unlock()
	s, policy := shard.store, v.policy
	if s == nil {
		return 0
	}
	skip := func(page int) bool { return policy.volatile() && (page >= len(s.due) || s.due[page] == never) }
	for ref, item := range s.heap.Around(within, runLength, skip) {
		e := entry(item)
		if !policy.allows(e) {
			continue
		}
		if rank := v.budget.rank(policy, e); len(v.victims) < keptVictims || rank > v.victims[0].rank {
			v.keep(victim{from, ref, e.usage(), rank})
		}
		if seen++; seen == runLength {
			break
		}
	}
	return seen
}

// keep adds a victim, if need be in the place of the worst.
func (v *evictor) keep(next victim) {
	worse := 0
	for worse < len(v.victims) && v.victims[worse].rank <= next.rank {
		worse++
	}
	if len(v.victims) < keptVictims {
		v.victims = slices.Insert(v.victims, worse, next)
		return
	}
	copy(v.victims, v.victims[1:worse])
	v.victims[worse-1] = next
}

// removeBest takes the best victim and, while they have fewer bytes than wanted,
// those of the better half that are in its shard. It evicts them in one transaction.
func (v *evictor) removeBest(wanted int64, wait bool) {
	best := len(v.victims) - 1
	at := v.victims[best].site
	shard, locked := v.lock(at, wait)
	if !locked {
		v.victims = v.victims[:best]
		return
	}
	tx := &v.client.tx
	tx.adopt(v.spaceOf(at), int(at.shard))
	keys := make([]*Key, 0, keptVictims/2+1)
	for i := best; i == best || i > best/2 && wanted > 0 && v.victims[i].rank >= 0; i-- {
		if v.victims[i].site != at {
			continue
		}
		if e := v.entryOf(&v.victims[i], shard.store); e != nil {
			keys, wanted = append(keys, tx.handle(tx.space, shard.store.name(e))), wanted-int64(shard.store.sizeOf(e))
		}
		v.victims = slices.Delete(v.victims, i, i+1)
	}
	for _, k := range keys {
		v.client.touched += shard.store.table(k.slot).Touch(k.hash) + shard.store.ghosts.touch(k.hash)
	}
	for _, k := range keys {
		if tx.Peek(k.name); tx.engine.Mode(k.slot) == Served {
			k.evict(v.policy)
		} else {
			v.unserved++
		}
	}
	tx.end()
}

// entryOf returns a victim's entry, or nil if it has been used or has gone since it was seen.
func (v *evictor) entryOf(chosen *victim, s *store) entry {
	if s == nil || !s.heap.Live(chosen.ref) || v.spaceOf(chosen.site).Policy() != v.policy {
		return nil
	}
	if e := s.entry(uint32(chosen.ref)); e.usage() == chosen.usage && v.policy.allows(e) {
		return e
	}
	return nil
}

// sizeOf returns the bytes of an entry and its value, as of the last commit.
func (s *store) sizeOf(e entry) int {
	if e.boxed() {
		return len(e) + s.boxes[e.box()].charged
	}
	return len(e)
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
