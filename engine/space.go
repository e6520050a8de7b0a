package engine

import (
	"sync"
	"sync/atomic"
)

const (
	// shardCount lets one machine word say which of a space's shards to lock.
	shardCount    = 64
	slotsPerShard = Slots / shardCount
	allShards     = ^uint64(0)
)

func (s Slot) shard() int { return int(s / slotsPerShard % shardCount) }

// A Space is a numbered database.
type Space struct {
	index   int
	partial bool
	forget  func(name []byte) // hears of a partial space's evictions
	budget  *budget
	limits  atomic.Pointer[SpaceLimits]

	durability durability

	_      [8]byte // Shards start at a cache line.
	shards [shardCount]shard
}

// A shard is a lock and all that it guards, for a run of slots.
type shard struct {
	mu        sync.Mutex
	store     *store   // nil until the first write
	budget    *budget  // its space's
	lastWrite Position // a reply that read this shard waits for its release
	observers map[string]*observerSet
	waiters   map[string][]*Waiter
	ledger    ledger

	_ [8]byte // The lock's cache line changes cores all the time, and the next one seldom.

	// The store's figures as of the last commit, for readers without the lock.
	keys, volatile, pinned, bytes atomic.Int64
	charged                       atomic.Int64 // to the budget
	collected                     atomic.Int64 // the part of bytes that is on Go's heap

	_ [16]byte
}

func (s *shard) publish() {
	var now Usage
	var pinned int
	if s.store != nil {
		now, pinned, s.store.unpublished = s.store.usage(), s.store.pinned, false
	}
	storeIfChanged(&s.pinned, pinned)
	storeIfChanged(&s.keys, now.Keys)
	storeIfChanged(&s.volatile, now.Volatile)
	if bytes := int64(now.Bytes); s.bytes.Load() != bytes {
		s.bytes.Store(bytes)
		s.account(bytes)
		s.noteCollected(now.Bytes)
	}
}

// noteCollected keeps that figure to the nearest few kilobytes, which spares most writes a fence.
func (s *shard) noteCollected(bytes int) {
	const precision = 4 << 10
	if s.store != nil {
		bytes -= s.store.heap.Pooled()
	}
	storeIfChanged(&s.collected, bytes/precision*precision)
}

// storeIfChanged skips the memory fence when it can.
func storeIfChanged(figure *atomic.Int64, value int) {
	if figure.Load() != int64(value) {
		figure.Store(int64(value))
	}
}

// Usage is how much a space holds.
type Usage struct {
	Keys     int // including those that are due but not yet removed
	Volatile int // keys with a deadline
	Bytes    int
}

// Index returns the space's number.
func (s *Space) Index() int { return s.index }

// Usage returns the committed figures. It waits for no lock.
func (s *Space) Usage() (total Usage) {
	for i := range s.shards {
		shard := &s.shards[i]
		total.Keys += int(shard.keys.Load())
		total.Volatile += int(shard.volatile.Load())
		total.Bytes += int(shard.bytes.Load())
	}
	return total
}
