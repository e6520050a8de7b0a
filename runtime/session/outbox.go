package session

import (
	"errors"
	"sync"

	"github.com/brinkcache/brink/engine"
)

// A Push is a value that a client gets without asking. An *engine.Tape is one.
type Push interface {
	// Play writes the value, or nothing. One push may be played by several sessions at once.
	Play(out engine.Reply)
	// Size returns about how many bytes the push occupies.
	Size() int
}

// pushOverhead is what a waiting push occupies besides its text.
const pushOverhead = 64

// keptPushes bounds the room that an outbox keeps between batches.
const keptPushes = 128

// An outbox holds the pushes that a session has yet to write.
type outbox struct {
	mu      sync.Mutex
	waiting pushes
	size    int
	spare   []Push // the session's own, for waiting to use next
}

type pushes struct {
	all   []Push
	needs engine.Position
}

var errUnreadPushes = errors.New("its unread pushes have passed client-output-buffer-limit")

// Push queues a value, to be sent once a position of the log is released. Any
// goroutine may call it, also under locks. It never waits: a client that has
// fallen too far behind is disconnected instead.
func (s *Session) Push(push Push, position engine.Position) {
	box, limit := &s.outbox, s.hub.settings.Get().MaxPushes
	box.mu.Lock()
	first := len(box.waiting.all) == 0
	box.size += push.Size()
	overflow := limit > 0 && box.size > limit
	if !overflow {
		box.waiting = pushes{append(box.waiting.all, push), max(box.waiting.needs, position)}
	}
	if !s.attention.Load() { // A store costs far more, and most pushes follow another.
		s.attention.Store(true) // Now, so that no Flush that starts after this call leaves the push behind.
	}
	box.mu.Unlock()
	if overflow {
		s.Kill(errUnreadPushes)
	} else if first {
		s.NoteBuffers()
		s.Wake()
	}
}

func (o *outbox) take() (taken pushes) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.size = 0; len(o.waiting.all) > 0 {
		taken, o.waiting, o.spare = o.waiting, pushes{all: o.spare}, nil
	}
	return taken
}

func (s *Session) writePushes(taken pushes) {
	s.needs = max(s.needs, taken.needs)
	for _, push := range taken.all {
		push.Play(s.options.Out)
		s.options.Door.EndPush()
	}
	if clear(taken.all); taken.all != nil && cap(taken.all) <= keptPushes {
		s.outbox.spare = taken.all[:0]
	}
}

func (o *outbox) figures() (count, size int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.waiting.all), o.size
}
