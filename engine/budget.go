package engine

import (
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"unsafe"
)

// NoLimit is the size of a budget that never fills.
const NoLimit = math.MaxInt

// Limits say how much an engine may hold, and what it gives up to stay within that.
type Limits struct {
	// Shared is the bytes of all spaces together that have no budget of their own.
	Shared int
	// Spaces has an element for each space.
	Spaces []SpaceLimits
	// Samples, LogFactor and DecayMinutes are maxmemory-samples, lfu-log-factor and lfu-decay-time.
	Samples, LogFactor, DecayMinutes int
}

// SpaceLimits are the limits of one space.
type SpaceLimits struct {
	Policy Policy
	// Bytes applies to a space that Config.Apart lists.
	Bytes int
	// Class is the same for spaces whose keys may be swapped.
	Class int
}

// A budget is the memory that some spaces share. Shards are charged a little
// ahead of what they hold, so that most writes need not touch it.
type budget struct {
	spaces   []*Space
	evictors sync.Pool
	clock    usageClock
	appraiser

	limit atomic.Int64
	batch atomic.Int64 // the most that a shard is charged ahead
	// ceiling is above limit only after that was lowered, until the janitor has caught up.
	ceiling atomic.Int64
	samples atomic.Int64

	charged atomic.Int64
	waste   atomic.Int64 // the part of charged that is not data
}

const (
	// A space's shards together are charged ahead by 1/256 of the limit at most.
	batchesPerLimit = 256 * shardCount
	maxBatch        = 32 << 10

	// spaceBytes is what an empty space occupies.
	spaceBytes = int(unsafe.Sizeof(Space{}))
)

// makeBudgets gives the spaces that are apart a budget each, and the rest the first.
func (e *Engine) makeBudgets(apart []int) {
	add := func() *budget {
		b := new(budget)
		b.evictors.New = func() any { return &evictor{budget: b, client: e.NewClient(nil), hand: rand.Uint64()} }
		b.clock.start(e.clock().Unix())
		b.setLimit(NoLimit)
		b.setWorth(maxWorth)
		e.budgets = append(e.budgets, b)
		return b
	}
	shared := add()
	for _, index := range apart {
		e.spaces[index].budget = add()
	}
	for i := range e.spaces {
		space := &e.spaces[i]
		if space.budget == nil {
			space.budget = shared
		}
		space.budget.spaces = append(space.budget.spaces, space)
		space.budget.charged.Add(int64(spaceBytes))
		space.limits.Store(&SpaceLimits{Policy: NoEviction})
		for j := range space.shards {
			space.shards[j].budget = space.budget
		}
	}
}

// SetLimits replaces the limits, of which there are none at first. It waits for
// no lock and evicts nothing itself.
func (e *Engine) SetLimits(limits Limits) {
	for i, space := range limits.Spaces {
		e.spaces[i].limits.Store(&space)
	}
	for i, b := range e.budgets {
		b.samples.Store(int64(limits.Samples))
		b.clock.tune(limits.LogFactor, limits.DecayMinutes)
		if i == 0 {
			b.setLimit(limits.Shared)
		} else {
			b.setLimit(limits.Spaces[b.spaces[0].index].Bytes)
		}
	}
}

func (b *budget) setLimit(limit int) {
	b.batch.Store(int64(min(limit/batchesPerLimit, maxBatch)))
	for _, space := range b.spaces {
		for i := range space.shards {
			space.shards[i].charge(space.shards[i].bytes.Load())
		}
	}
	b.ceiling.Store(max(int64(limit), b.charged.Load()))
	b.limit.Store(int64(limit))
}

// excess returns by how much the budget would be overdrawn with more bytes in it.
func (b *budget) excess(more int) int64 { return b.charged.Load() + int64(more) - b.limit.Load() }

// account keeps the shard's charge at, or a little above, the bytes that it holds.
func (s *shard) account(bytes int64) {
	b := s.budget
	batch := b.batch.Load()
	if ahead := s.charged.Load() - bytes; ahead >= 0 && ahead <= batch {
		return
	}
	// Once the budget is full, it is evictions that turn its clock.
	limit := b.limit.Load()
	if growth := s.charge(bytes + batch/2); growth > 0 && b.excess(0) < -limit/ticksPerTurnover {
		b.clock.turn(growth, limit)
	}
}

func (s *shard) charge(bytes int64) (growth int64) {
	growth = bytes - s.charged.Swap(bytes)
	s.budget.charged.Add(growth)
	return growth
}

// Fill says how full a space's budget is.
type Fill struct {
	// Used counts every space that shares the budget. Limit may be NoLimit.
	Used, Limit int
	// Unevictable is the part of Used that no policy lets go.
	Unevictable int
}

// Fill returns the committed figures. It waits for no lock.
func (s *Space) Fill() Fill {
	fill := Fill{Limit: int(s.budget.limit.Load())}
	for _, space := range s.budget.spaces {
		fill.Used += spaceBytes + space.Usage().Bytes
		fill.Unevictable += space.Unevictable()
	}
	return fill
}

// Unevictable estimates the bytes of the space that its policy does not let go.
func (s *Space) Unevictable() int {
	switch usage := s.Usage(); {
	case s.Policy() == NoEviction:
		return usage.Bytes
	case s.Policy().volatile() && usage.Keys > 0:
		return usage.Bytes / usage.Keys * max(usage.Keys-usage.Volatile, 0)
	}
	return 0
}

// UsedMemory returns the bytes that count against the limits, in all spaces.
func (e *Engine) UsedMemory() int {
	bytes := e.BaseMemory()
	for i := range e.spaces {
		bytes += e.spaces[i].Usage().Bytes
	}
	return bytes
}

// BaseMemory returns the UsedMemory of an empty engine.
func (e *Engine) BaseMemory() int { return len(e.spaces) * spaceBytes }

// SlabMemory returns the resident bytes of the pages that hold small entries, holes included.
func (e *Engine) SlabMemory() int { return e.pool.Resident() }

// CollectedMemory returns the part of UsedMemory that is on Go's heap.
func (e *Engine) CollectedMemory() (bytes int) {
	for i := range e.spaces {
		for j := range shardCount {
			bytes += int(e.spaces[i].shards[j].collected.Load())
		}
	}
	return bytes
}

// Policy returns what the space gives up when its budget is full. Copies
// of another node's keys can always go.
func (s *Space) Policy() Policy {
	policy := s.limits.Load().Policy
	if s.partial && (policy == NoEviction || policy.volatile()) {
		return AllKeysLFU
	}
	return policy
}

func (b *budget) evictable() bool {
	for _, space := range b.spaces {
		if policy := space.Policy(); policy != NoEviction {
			for i := range space.shards {
				if space.shards[i].candidates(policy) > 0 {
					return true
				}
			}
		}
	}
	return false
}

const (
	errFull       Error = "OOM command not allowed when used memory > 'maxmemory'."
	errNoVolatile       = errFull + " The policy evicts only keys with a TTL, and none is left."
	errOversized        = errFull + " This write alone is larger than the limit."
)

// Refusal returns the OOM error if the space is full and nothing can be evicted
// to make room. It waits for no lock.
func (s *Space) Refusal() error {
	switch {
	case s.budget.excess(0) <= s.budget.waste.Load() || s.partial || s.budget.evictable():
		return nil
	case s.Policy().volatile():
		return errNoVolatile
	}
	return errFull
}

// RefusalIn is Refusal for a command that puts a key in another space. One
// that shares the current space's budget never refuses.
func (tx *Tx) RefusalIn(space int) error {
	if other := &tx.engine.spaces[space]; other.budget != tx.space.budget {
		return other.Refusal()
	}
	return nil
}

// need returns about how many bytes a command may add.
func (c *Call) need() int {
	if c.Spec.Flags&DenyOOM == 0 {
		return 0
	}
	return c.size()
}

func (c *Call) size() (bytes int) {
	for _, arg := range c.Args {
		bytes += len(arg)
	}
	return bytes
}

// tight reports whether a command must make room first. Reads do not, nor does
// the CONFIG SET that would raise the limit.
func (s *Space) tight(call *Call) bool {
	return call.Spec.Flags&(ReadOnly|Local) == 0 && s.budget.excess(call.need()) > 0
}

// Accommodate evicts what it takes for a command to run in the space, and
// returns the OOM error if it may not. Run and RunAll do so themselves. The
// caller must hold no lock.
func (s *Space) Accommodate(call *Call) error {
	if !s.tight(call) {
		return nil
	}
	return s.accommodate(call, call.need())
}

func (s *Space) accommodate(call *Call, need int) error {
	oversized := int64(need) > s.budget.limit.Load()
	if !oversized {
		s.MakeRoom(need)
	}
	if call.Spec.Flags&DenyOOM == 0 {
		return nil
	}
	err := s.Refusal()
	if err == nil && oversized { // Evicting every other key would not make it fit.
		err = errOversized
	}
	if err != nil {
		call.Spec.AddFigures(CommandFigures{Rejected: 1})
	}
	return err
}

// repay evicts after a write that took far more than its arguments showed, as
// SETBIT or SUNIONSTORE can. Reads evict nothing, so the excess would otherwise wait for the Janitor.
func (s *Space) repay() {
	if s.budget.excess(0) > 2*maxBatch {
		s.MakeRoom(0)
	}
}

// accommodateAll is Accommodate for the commands of a MULTI, each in the
// space that it will run in, and on top of those before it.
func (c *Client) accommodateAll(calls []Call) error {
	space, needs := c.tx.space, map[*budget]int{}
	for i, need := 0, 0; i < len(calls); i++ {
		call := &calls[i]
		if need += call.need(); call.Spec.Flags&(ReadOnly|Local) == 0 && space.budget.excess(need) > 0 {
			if err := space.accommodate(call, need); err != nil {
				return err
			}
		}
		next := c.spaceAfter(call, space)
		if next.budget != space.budget {
			needs[space.budget], need = need, needs[next.budget]
		}
		space = next
	}
	return nil
}
