package engine

import "slices"

// An Observer hears once of the next change to a key. It must be comparable.
type Observer interface {
	// KeyChanged runs at the writer's commit, under its locks, so it must not wait.
	KeyChanged(change Change)
}

// A Change is what an Observer hears.
type Change struct {
	Space int
	Key   []byte // valid only during the call
	By    *Client
	// Position must be released before anyone is told.
	Position Position
	// Flushed says that the key's whole space was emptied or swapped.
	Flushed bool
}

// Observe registers an observer of the key, whether it exists or not, and
// reports whether it is a new one.
func (k *Key) Observe(observer Observer) bool { return k.shard.observe(k.name, observer) }

// fewObservers are searched faster than a map is, and in a fraction of its memory.
const fewObservers = 32

// An observerSet is those of one key.
type observerSet struct {
	few    []Observer
	others map[Observer]struct{}
}

func (s *shard) observe(key []byte, observer Observer) bool {
	set := s.observers[string(key)]
	if set == nil {
		if s.observers == nil {
			s.observers = map[string]*observerSet{}
		}
		set = new(observerSet)
		s.observers[string(key)] = set
	}
	switch _, known := set.others[observer]; {
	case known || slices.Contains(set.few, observer):
		return false
	case len(set.few) < fewObservers:
		set.few = append(set.few, observer)
	case set.others == nil:
		set.others = map[Observer]struct{}{observer: {}}
	default:
		set.others[observer] = struct{}{}
	}
	return true
}

// Unobserve removes an observer that has not heard yet. It takes the key's
// lock, so it must be called outside any transaction.
func (s *Space) Unobserve(key []byte, observer Observer) {
	shard := &s.shards[SlotOf(key).shard()]
	shard.mu.Lock()
	defer shard.mu.Unlock()
	shard.unobserve(key, observer)
}

func (s *shard) unobserve(key []byte, observer Observer) {
	set := s.observers[string(key)]
	if set == nil {
		return
	}
	set.few = slices.DeleteFunc(set.few, func(other Observer) bool { return other == observer })
	if delete(set.others, observer); len(set.few)+len(set.others) == 0 {
		delete(s.observers, string(key))
	}
}

// announce tells a changed key's observers, and notes that its waiters may be served.
func (tx *Tx) announce(space *Space, shard *shard, key []byte, flushed bool) {
	if set := shard.observers[string(key)]; set != nil {
		delete(shard.observers, string(key))
		change := Change{Space: space.index, Key: key, By: tx.client, Position: tx.client.needs, Flushed: flushed}
		for _, observer := range set.few {
			observer.KeyChanged(change)
		}
		for observer := range set.others {
			observer.KeyChanged(change)
		}
	}
	if shard.waiters[string(key)] != nil {
		tx.client.noteReady(space, key)
	}
}
