package engine

import (
	"math"
	"math/rand/v2"
	"sync/atomic"
)

// A Policy says which keys a full space gives up.
type Policy uint8

// The policies. The volatile ones evict only keys with a deadline.
const (
	NoEviction Policy = iota + 1
	AllKeysLFU
	AllKeysLRU
	AllKeysRandom
	VolatileLFU
	VolatileLRU
	VolatileRandom
	VolatileTTL
)

// String returns the policy's name in maxmemory-policy.
func (p Policy) String() string {
	return [...]string{"", "noeviction", "allkeys-lfu", "allkeys-lru", "allkeys-random",
		"volatile-lfu", "volatile-lru", "volatile-random", "volatile-ttl"}[p]
}

func (p Policy) volatile() bool    { return p >= VolatileLFU }
func (p Policy) byFrequency() bool { return p == AllKeysLFU || p == VolatileLFU }

// candidates returns how many of the shard's keys a policy that evicts could choose.
func (s *shard) candidates(p Policy) int64 {
	if p.volatile() {
		return s.volatile.Load() - s.pinned.Load()
	}
	return s.keys.Load() - s.pinned.Load()
}

// youngTicks is the age below which a key goes only if no other can: what was just written must be readable.
const youngTicks = 2

// rank says how soon an entry should go, highest first. That of a young one is negative.
func (b *budget) rank(p Policy, e entry) float64 {
	u := e.usage()
	age := float64(b.clock.age(u))
	switch {
	case age < youngTicks:
		return age - youngTicks
	case p.byFrequency():
		return age / b.patience(b.clock.merit(u))
	case p == AllKeysLRU || p == VolatileLRU:
		return age
	case p == VolatileTTL:
		return 1 / float64(e.deadline())
	}
	return rand.Float64()
}

// An appraiser learns what frequency is worth under the present load. A key
// may stay idle for longer the more it was used. How much longer depends on
// which evictions prove the worse mistakes: those of keys that were used once,
// or of the others. So the LFU policies range from LRU to resisting any scan.
type appraiser struct {
	worth atomic.Uint64 // of a second use, as a float's bits
	// evicted counts recent victims that were used once, and the others.
	evicted [2]atomic.Int64
}

const (
	minWorth = 0.002
	maxWorth = 24
	// worthStep is the most by which one mistake changes the worth's logarithm.
	worthStep = 0.8
	// recentVictims is about how many the counts of them span.
	recentVictims = 4096
)

// patience returns how many times longer than a key used once one with this count may stay idle.
// It goes by the square, because a second use is often part of the same visit, and later ones show a habit.
func (a *appraiser) patience(count uint32) float64 {
	uses := count - min(count, newCount)
	return 1 + math.Float64frombits(a.worth.Load())*float64(uses*uses)
}

func (a *appraiser) setWorth(worth float64) {
	a.worth.Store(math.Float64bits(min(max(worth, minWorth), maxWorth)))
}

func (a *appraiser) noteEviction(count uint32) {
	if a.evicted[OneIf(count > newCount)].Add(1) > recentVictims {
		a.evicted[0].Store(a.evicted[0].Load() / 2)
		a.evicted[1].Store(a.evicted[1].Load() / 2)
	}
}

// readmit returns the count of a new key. If that was evicted only lately, it learns from the mistake.
func (a *appraiser) readmit(g ghost, lately bool) uint32 {
	if g == 0 {
		return newCount
	}
	if lately {
		// Weighed so that the steps cancel where both kinds come back equally often.
		once, others := float64(a.evicted[0].Load()+1), float64(a.evicted[1].Load()+1)
		step := -worthStep * others / (once + others)
		if g.count() > newCount {
			step += worthStep
		}
		a.setWorth(math.Float64frombits(a.worth.Load()) * math.Exp(step))
	}
	return min(g.count()+1, exactCount)
}

// A ghost is what is remembered of an evicted key: twelve bits of its hash, above four of its count. Zero is none.
type ghost uint16

const ghostCountBits = 4

func ghostOf(hash uint64, count uint32) ghost { return ghost(hash)<<ghostCountBits | ghost(count) }

func (g ghost) count() uint32 { return uint32(g) % (1 << ghostCountBits) }

// ghosts is a table of short queues by hash, each with the newest first. It
// has room for about as many as its store has keys.
type ghosts [][ghostsPerQueue]ghost

const (
	ghostsPerQueue  = 4
	ghostQueueBytes = 2 * ghostsPerQueue
)

func (g ghosts) queue(hash uint64) *[ghostsPerQueue]ghost { return &g[hash>>32*uint64(len(g))>>32] }

// touch loads a hash's queue into the processor's cache.
func (g ghosts) touch(hash uint64) uint32 {
	if g == nil {
		return 0
	}
	return uint32(g.queue(hash)[0])
}

// take removes a key's ghost, if it has one. Being the newest of its queue
// says, with no clock, that it left within about a quarter of a turnover.
func (g ghosts) take(hash uint64) (found ghost, newest bool) {
	queue := g.queue(hash)
	for i, candidate := range queue {
		if candidate != 0 && candidate == ghostOf(hash, candidate.count()) {
			queue[i] = 0
			return candidate, i == 0
		}
	}
	return 0, false
}

// remember leaves a ghost of a key that is being evicted.
func (s *store) remember(hash uint64, count uint32) {
	if wanted := s.keys/ghostsPerQueue + 1; len(s.ghosts) <= wanted/2 || len(s.ghosts) > 3*wanted {
		s.ghosts = make(ghosts, wanted)
	}
	queue := s.ghosts.queue(hash)
	copy(queue[1:], queue[:])
	queue[0] = ghostOf(hash, min(max(count, newCount), exactCount))
}
