// Package wake has the two ways in which a goroutine tells others to look again. Neither waits for them.
package wake

import "sync"

// A Bell wakes the one goroutine that receives from it. Rings that it has yet to hear count as one.
type Bell chan struct{}

// NewBell returns one that has not rung.
func NewBell() Bell { return make(Bell, 1) }

// Ring is safe for concurrent use.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// A Signal wakes all who have asked for its next. The zero value is ready, and safe for concurrent use.
type Signal struct {
	mu   sync.Mutex
	next chan struct{} // nil while no one waits
}

// Next returns a channel that the next Fire closes. Take it before looking at what it announces.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

// Fire wakes those who wait.
func (s *Signal) Fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}
