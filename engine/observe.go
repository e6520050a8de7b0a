package engine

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
func (k *Key) Observe(observer Observer) bool { return k.shard.observe(string(k.name), observer) }

func (s *shard) observe(key string, observer Observer) bool {
	observers := s.observers[key]
	if observers == nil {
		if s.observers == nil {
			s.observers = map[string]map[Observer]struct{}{}
		}
		observers = map[Observer]struct{}{}
		s.observers[key] = observers
	}
	before := len(observers)
	observers[observer] = struct{}{}
	return len(observers) > before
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
	observers := s.observers[string(key)]
	if delete(observers, observer); len(observers) == 0 {
		delete(s.observers, string(key))
	}
}

// announce tells a changed key's observers, and notes that its waiters may be served.
func (tx *Tx) announce(space *Space, shard *shard, key []byte, flushed bool) {
	if observers := shard.observers[string(key)]; observers != nil {
		delete(shard.observers, string(key))
		for observer := range observers {
			observer.KeyChanged(Change{Space: space.index, Key: key, By: tx.client, Position: tx.client.needs, Flushed: flushed})
		}
	}
	if shard.waiters[string(key)] != nil {
		tx.client.noteReady(space, key)
	}
}
