// Package tracking tells clients when keys that they have cached change, for
// CLIENT TRACKING. As in Redis, it knows a key by its name alone, whatever its space.
package tracking

import (
	"bytes"
	"hash/maphash"
	"slices"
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
}

// A Table remembers which trackers have read which keys. It is safe for
// concurrent use, also under the engine's locks. While it has no trackers,
// writes cost nothing more.
type Table struct {
	engine *engine.Engine
	seed   maphash.Seed

	stripes     [stripeCount]stripe
	keys, items atomic.Int64 // an item is one tracker's interest in one key
	maxKeys     atomic.Int64
	nextVictim  atomic.Uint32

	mu         sync.Mutex
	trackers   map[*Tracker]struct{}
	broadcasts atomic.Pointer[[]*Tracker] // those with prefixes; replaced, never changed
}

// NewTable returns an empty table, which becomes the engine's follower when it needs to.
func NewTable(e *engine.Engine) *Table {
	t := &Table{engine: e, seed: maphash.MakeSeed(), trackers: map[*Tracker]struct{}{}}
	t.broadcasts.Store(new([]*Tracker))
	return t
}

// Start starts a tracker, or changes its options.
func (t *Table) Start(tracker *Tracker, options Options) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.trackers[tracker] = struct{}{}
	old := tracker.options.Swap(&options)
	if len(options.Prefixes) > 0 && (old == nil || len(old.Prefixes) == 0) {
		broadcasts := append(slices.Clip(*t.broadcasts.Load()), tracker)
		t.broadcasts.Store(&broadcasts)
	}
	t.engine.SetFollower(t.committed)
}

// Stop ends a tracker for good. Its keys are forgotten as they change or are evicted.
func (t *Table) Stop(tracker *Tracker) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.trackers, tracker)
	if old := tracker.options.Swap(nil); old != nil && len(old.Prefixes) > 0 {
		broadcasts := slices.DeleteFunc(slices.Clone(*t.broadcasts.Load()), func(other *Tracker) bool { return other == tracker })
		t.broadcasts.Store(&broadcasts)
	}
	if len(t.trackers) == 0 {
		t.engine.SetFollower(nil)
		t.forgetAll()
	}
}

// Figures are the sizes of a Table.
type Figures struct{ Trackers, Keys, Items, Prefixes int }

// Figures returns the table's sizes.
func (t *Table) Figures() Figures {
	t.mu.Lock()
	defer t.mu.Unlock()
	prefixes := map[string]bool{}
	for _, tracker := range *t.broadcasts.Load() {
		for _, prefix := range tracker.options.Load().Prefixes {
			prefixes[string(prefix)] = true
		}
	}
	return Figures{len(t.trackers), int(t.keys.Load()), int(t.items.Load()), len(prefixes)}
}

func (t *Table) committed(commit engine.Commit) {
	if commit.Flushed {
		t.InvalidateAll(commit.Position)
		return
	}
	for _, key := range commit.Keys {
		t.invalidate(key, commit.By, commit.Position)
	}
	for _, tracker := range *t.broadcasts.Load() {
		if options := tracker.options.Load(); options != nil && !options.ignores(commit.By) {
			options.broadcast(commit)
		}
	}
}

func (o *Options) ignores(writer *engine.Client) bool { return writer != nil && o.Ignore == writer }

// broadcast sends one invalidation for each prefix that a commit concerns.
func (o *Options) broadcast(commit engine.Commit) {
	for _, prefix := range o.Prefixes {
		var matched [][]byte
		for i, key := range commit.Keys {
			if bytes.HasPrefix(key, prefix) && o.Client.Rights().Sees(commit.Spaces[i], key) {
				matched = append(matched, key)
			}
		}
		if matched != nil {
			o.Invalidate(engine.CloneArgs(matched), commit.Position)
		}
	}
}

// InvalidateAll tells every tracker to drop all keys. It forgets before it tells,
// so that no read goes both unrecorded and untold.
func (t *Table) InvalidateAll(position engine.Position) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.forgetAll()
	for tracker := range t.trackers {
		tracker.options.Load().Invalidate(nil, position)
	}
}
