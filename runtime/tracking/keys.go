package tracking

import (
	"hash/maphash"
	"math"
	"math/bits"
	"sync"
	"time"

	"github.com/brinkcache/brink/engine"
)

// stripeCount matches the shards of a space, so that writers seldom meet here.
const stripeCount = 64

// A stripe is a share of the table's keys.
type stripe struct {
	mu      sync.Mutex
	readers map[string]readers
	items   int
	timers  map[string]timer // of the keys that ReadFor has noted
}

type timer struct {
	*time.Timer
	end time.Time
}

// readers are the trackers that have read a key. Most keys have one, and need no map.
type readers struct {
	first  *Tracker
	others map[*Tracker]struct{}
}

func (t *Table) stripeOf(key []byte) *stripe {
	return &t.stripes[maphash.Bytes(t.seed, key)%stripeCount]
}

// Read notes that a tracker holds a key. Call it under the key's lock.
func (t *Table) Read(tracker *Tracker, key []byte) {
	s := t.stripeOf(key)
	s.mu.Lock()
	t.add(s, tracker, key)
	s.mu.Unlock()
	t.trim()
}

// ReadFor is Read, and invalidates the key after life even if it has not changed.
func (t *Table) ReadFor(tracker *Tracker, key []byte, life time.Duration) {
	s, name := t.stripeOf(key), string(key)
	s.mu.Lock()
	if t.add(s, tracker, key); life <= 0 {
		if options := tracker.options.Load(); options != nil {
			options.Invalidate([][]byte{[]byte(name)}, 0)
		}
	} else {
		s.setTimer(name, life, func() { t.invalidate([]byte(name), nil, 0) })
	}
	s.mu.Unlock()
	t.trim()
}

// setTimer keeps the earlier of two ends, because spaces share a name's timer.
func (s *stripe) setTimer(key string, life time.Duration, fire func()) {
	end := time.Now().Add(life)
	if set, has := s.timers[key]; has && !end.Before(set.end) {
		return
	}
	if s.stopTimer(key); s.timers == nil {
		s.timers = map[string]timer{}
	}
	s.timers[key] = timer{time.AfterFunc(life, fire), end}
}

func (s *stripe) stopTimer(key string) {
	if set, has := s.timers[key]; has {
		set.Stop()
		delete(s.timers, key)
	}
}

func (t *Table) add(s *stripe, tracker *Tracker, key []byte) {
	r, known := s.readers[string(key)]
	before := len(r.others)
	switch {
	case !known:
		if s.readers == nil {
			s.readers = map[string]readers{}
		}
		s.readers[string(key)] = readers{first: tracker}
		t.count(s, 1, 1)
		return
	case r.first == tracker:
		return
	case r.others == nil:
		r.others = map[*Tracker]struct{}{}
		s.readers[string(key)] = r
	}
	r.others[tracker] = struct{}{}
	// Clients come and go while a key stays the same. Sweep them each time the set doubles.
	if len(r.others) > before && bits.OnesCount(uint(len(r.others))) == 1 {
		for other := range r.others {
			if other.options.Load() == nil {
				delete(r.others, other)
			}
		}
	}
	t.count(s, 0, len(r.others)-before)
}

func (t *Table) count(s *stripe, keys, items int) {
	s.items += items
	t.keys.Add(int64(keys))
	t.items.Add(int64(items))
}

func (t *Table) invalidate(key []byte, by *engine.Client, position engine.Position) {
	s := t.stripeOf(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.readers[string(key)]; known {
		t.remove(s, string(key), by, position)
	}
}

// remove tells a key's readers, and forgets them. One that is not told of its
// own write stays, because it may have read the key again since.
func (t *Table) remove(s *stripe, key string, by *engine.Client, position engine.Position) {
	r, keys := s.readers[key], [][]byte{[]byte(key)}
	delete(s.readers, key)
	s.stopTimer(key)
	t.count(s, -1, -1-len(r.others))
	tell := func(tracker *Tracker) {
		switch options := tracker.options.Load(); {
		case options == nil:
		case options.ignores(by):
			t.add(s, tracker, keys[0])
		default:
			options.Invalidate(keys, position)
		}
	}
	tell(r.first)
	for tracker := range r.others {
		tell(tracker)
	}
}

// Limit bounds the keys that are remembered. Zero is no limit.
func (t *Table) Limit(keys int) {
	if keys == 0 {
		keys = math.MaxInt
	}
	t.maxKeys.Store(int64(keys))
	t.trim()
}

// trim invalidates keys at random until the table is within its limit.
func (t *Table) trim() {
	for t.keys.Load() > t.maxKeys.Load() {
		s := &t.stripes[t.nextVictim.Add(1)%stripeCount]
		s.mu.Lock()
		for key := range s.readers {
			t.remove(s, key, nil, 0)
			break
		}
		s.mu.Unlock()
	}
}

func (t *Table) forgetAll() {
	for i := range t.stripes {
		s := &t.stripes[i]
		s.mu.Lock()
		t.count(s, -len(s.readers), -s.items)
		s.readers = nil
		for key := range s.timers {
			s.stopTimer(key)
		}
		s.mu.Unlock()
	}
}
