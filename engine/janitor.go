package engine

import (
	"time"

	"github.com/brinkcache/brink/engine/internal/slab"
)

const (
	// stepWork bounds a Janitor's step to about a quarter of a millisecond. Its
	// unit is a deleted or moved key; reading a page through costs pageWork.
	stepWork = 1024
	pageWork = 8
	// memberWork is high because deleting a member may repack hundreds of others.
	memberWork = 16

	// trimPages is how many pages one step gives back to the system.
	trimPages = 128
)

// A Janitor does an engine's background work: it removes keys that are due,
// evicts down to a limit that was lowered, compacts, and returns free memory.
// One goroutine uses it.
type Janitor struct {
	client *Client
	next   int // counts shards, across spaces
	due    []slab.Ref

	ledger int // the next to sweep, counted like next
	swept  time.Time
}

// NewJanitor returns the engine's janitor.
func (e *Engine) NewJanitor() *Janitor { return &Janitor{client: e.NewClient(nil)} }

// Step does a bounded piece of work, waiting for no lock, and reports whether
// more is waiting. Call it until it has none, about ten times a second.
func (j *Janitor) Step() (more bool) {
	e := j.client.tx.engine
	now := e.clock().Unix()
	for _, b := range e.budgets {
		b.clock.setTime(now)
		more = b.evict(0, false) || more
		b.ceiling.Store(max(b.limit.Load(), min(b.ceiling.Load(), b.charged.Load())))
	}
	if j.visitShards() || j.sweepLedgers() || e.pool.Trim(trimPages) {
		return true
	}
	j.next = 0
	e.pool.Rest()
	return more
}

func (j *Janitor) visitShards() (more bool) {
	tx := &j.client.tx
	defer j.client.PublishFigures()
	for work := stepWork; j.next < len(tx.engine.spaces)*shardCount; j.next++ {
		space := &tx.engine.spaces[j.next/shardCount]
		shard := &space.shards[j.next%shardCount]
		if shard.bytes.Load() == 0 || !shard.mu.TryLock() {
			continue
		}
		tx.adopt(space, j.next%shardCount)
		tx.piecemeal = true
		if s := shard.store; s != nil {
			if !space.partial && !tx.engine.servesNone() {
				work = j.sweep(s, tx.NowMilli(), work)
			}
			work = s.tidy(work)
			work = s.age(&space.budget.clock, work)
		}
		tx.unlock()
		tx.piecemeal = false // A waiting command must not see members that are due.
		j.client.serveReady()
		if work <= 0 {
			return true
		}
	}
	return false
}

// An aging is a pass over a store's pages that converts old stamps, before their ticks come round again.
type aging struct {
	page  int    // the next to look at; zero between passes
	began uint32 // the tick at which the latest pass did
}

// age carries on a store's pass until it ends or the work is used up, and returns what is left.
func (s *store) age(clock *usageClock, work int) int {
	if s.aging.page == 0 {
		if work <= 0 || clock.tick.Load()-s.aging.began < agingTicks {
			return work
		}
		s.aging.began = clock.tick.Load()
	}
	for ; s.aging.page < s.heap.Pages(); s.aging.page++ {
		if work <= 0 {
			return work
		}
		work -= pageWork
		for _, item := range s.heap.Items(s.aging.page) {
			clock.convert(item)
		}
	}
	s.aging.page = 0
	return work
}
