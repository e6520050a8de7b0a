package respdoor

import (
	"runtime"
	"sync"
)

// keptCouriers wait for more work, with stacks that have already grown.
const keptCouriers = 4

// couriers advance the connections that were woken, as by a push. To interrupt each
// one's own goroutine would cost it a system call to resume waiting for input.
//
// A connection may keep its courier waiting, so while any are queued another courier
// is on its way. That one starts only once a core is free, so one courier mostly serves all.
type couriers struct {
	mu      sync.Mutex
	call    sync.Cond
	queue   []*conn
	next    int // of queue
	idle    int
	called  bool
	closed  bool
	running sync.WaitGroup
}

func (s *couriers) add(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next > len(s.queue)/2 {
		rest := copy(s.queue, s.queue[s.next:])
		clear(s.queue[rest:])
		s.queue, s.next = s.queue[:rest], 0
	}
	s.queue = append(s.queue, c)
	s.callAnother()
}

func (s *couriers) callAnother() {
	if s.called || s.closed || s.next == len(s.queue) {
		return
	}
	if s.called = true; s.idle == 0 {
		s.running.Go(s.run)
		return
	}
	s.idle--
	s.call.Signal()
}

func (s *couriers) run() {
	for {
		runtime.Gosched() // Clients that are ready may push more, and one write then carries it all.
		s.mu.Lock()
		for s.called = false; s.next < len(s.queue); s.mu.Lock() {
			c := s.queue[s.next]
			s.queue[s.next] = nil
			s.next++
			s.callAnother()
			s.mu.Unlock()
			c.attend()
		}
		if s.closed || s.idle == keptCouriers {
			s.mu.Unlock()
			return
		}
		s.idle++
		s.call.Wait()
		s.mu.Unlock()
	}
}

// close returns once all couriers have ended. No connection may be open.
func (s *couriers) close() {
	s.mu.Lock()
	s.closed = true
	s.call.Broadcast()
	s.mu.Unlock()
	s.running.Wait()
}
