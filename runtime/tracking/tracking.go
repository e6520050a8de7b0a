// Package tracking tells clients when keys that they have cached change, for
// CLIENT TRACKING. As in Redis, it knows a key by its name alone, whatever its space.
package tracking

import (
	"hash/maphash"
	"sync"
	"sync/atomic"

	"github.com/brinkcache/brink/engine"
)

// Options say what a Tracker is told, and how. They must not change once given.
type Options struct {
	// Prefixes, if there are any, make it hear of all keys that start with one, read or not.
	Prefixes [][]byte
	// Client is whose rights say which of those it may hear of.
	Client *engine.Client
	// Ignore, if not nil, is a client of whose own writes it does not hear.
	Ignore *engine.Client
	// Invalidate gets keys that it may keep but not change, or nil for all
	// keys. It runs under locks, so it must not wait.
	Invalidate func(keys [][]byte, position engine.Position)
}

// A Tracker stands for one client's cache.
type Tracker struct {
	options atomic.Pointer[Options] // nil once stopped
	topics  map[string]func()       // leaves each of its prefixes; guarded by the table's lock
}

// A Table remembers which trackers have read which keys. It is safe for
// concurrent use, also under the engine's locks. While it has no trackers,
// writes cost nothing more.
type Table struct {
	// Upstream, at an edge, is the Listen of its upstream. Set it before the first Start or Listen.
	Upstream func(prefix string, hear engine.Follower) (stop func())

	engine *engine.Engine
	seed   maphash.Seed

	stripes     [stripeCount]stripe
	keys, items atomic.Int64 // an item is one tracker's interest in one key
	maxKeys     atomic.Int64
	nextVictim  atomic.Uint32

	mu       sync.Mutex
	trackers map[*Tracker]struct{}
	byPrefix map[string]*topic
	topics   atomic.Pointer[[]*topic] // the same, in order; replaced, never changed
}

// NewTable returns an empty table, which becomes the engine's follower when it needs to.
func NewTable(e *engine.Engine) *Table {
	t := &Table{engine: e, seed: maphash.MakeSeed(), trackers: map[*Tracker]struct{}{}, byPrefix: map[string]*topic{}}
	t.topics.Store(new([]*topic))
	return t
}

// Start starts a tracker, or changes its options, which may add prefixes.
func (t *Table) Start(tracker *Tracker, options Options) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.trackers[tracker] = struct{}{}
	if tracker.options.Swap(&options) == nil {
		tracker.topics = map[string]func(){}
	}
	for _, prefix := range options.Prefixes {
		if tracker.topics[string(prefix)] == nil {
			tracker.topics[string(prefix)] = t.join(string(prefix), &listener{hear: tracker.hear})
		}
	}
	t.follow()
}

// follow makes the table the engine's follower for as long as anyone needs that.
func (t *Table) follow() {
	if len(t.trackers)+len(t.byPrefix) > 0 {
		t.engine.SetFollower(t.committed)
	} else {
		t.engine.SetFollower(nil)
	}
}

// Stop ends a tracker for good. Its keys are forgotten as they change or are evicted.
func (t *Table) Stop(tracker *Tracker) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.trackers, tracker)
	tracker.options.Store(nil)
	for _, leave := range tracker.topics {
		leave()
	}
	if t.follow(); len(t.trackers) == 0 {
		t.forgetAll()
	}
}

// Figures are the sizes of a Table.
type Figures struct{ Trackers, Keys, Items, Prefixes int }

// Figures returns the table's sizes.
func (t *Table) Figures() Figures {
	t.mu.Lock()
	defer t.mu.Unlock()
	return Figures{len(t.trackers), int(t.keys.Load()), int(t.items.Load()), len(t.byPrefix)}
}

func (t *Table) committed(commit engine.Commit) {
	if commit.Flushed {
		t.InvalidateAll(commit.Position)
		return
	}
	for _, key := range commit.Keys {
		t.invalidate(key, commit.By, commit.Position)
	}
	for _, p := range *t.topics.Load() {
		t.tell(p, commit, false)
	}
}

func (o *Options) ignores(writer *engine.Client) bool { return writer != nil && o.Ignore == writer }

// InvalidateAll tells every tracker and edge to drop all keys. It forgets before it tells,
// so that no read goes both unrecorded and untold.
func (t *Table) InvalidateAll(position engine.Position) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.forgetAll()
	for tracker := range t.trackers {
		tracker.options.Load().Invalidate(nil, position)
	}
	for _, p := range t.byPrefix {
		for _, l := range *p.listeners.Load() {
			if l.isEdge {
				l.hear(engine.Commit{Flushed: true, Position: position})
			}
		}
	}
}
