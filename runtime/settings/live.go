package settings

import (
	"sync"
	"sync/atomic"
)

// Live holds the settings of a running node. It is safe for concurrent use.
type Live struct {
	current atomic.Pointer[Settings]

	mu        sync.Mutex
	followers []func(*Settings)
}

// NewLive starts from a copy of s, if it is valid.
func NewLive(s *Settings) (*Live, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	live := new(Live)
	live.current.Store(s.Clone())
	return live, nil
}

// Get returns the settings in force. They must not be changed.
func (l *Live) Get() *Settings { return l.current.Load() }

// Follow calls apply with the settings now, and after each change. A change
// can come inside a MULTI, under its locks, so apply must not wait.
func (l *Live) Follow(apply func(*Settings)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.followers = append(l.followers, apply)
	apply(l.Get())
}

// Change makes all of edit's changes or, if it fails or they are not valid, none.
func (l *Live) Change(edit func(*Settings) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	next := l.Get().Clone()
	if err := edit(next); err != nil {
		return err
	}
	if err := next.Validate(); err != nil {
		return err
	}
	l.current.Store(next)
	for _, apply := range l.followers {
		apply(next)
	}
	return nil
}
