package respdoor

import (
	"io"
	"sync"
	"sync/atomic"
)

// maxBacklog is how far a client may fall behind in reading before its
// commands stop running and its pushes stay in its outbox.
const maxBacklog = 8 << 20

// A backlog holds the replies that a socket had no room for. A goroutine
// writes them, and lasts only as long as there are any.
type backlog struct {
	size atomic.Int64 // of waiting, and of what is being written

	mu      sync.Mutex
	waiting []byte
}

func (b *backlog) empty() bool { return b.size.Load() == 0 }
func (b *backlog) full() bool  { return b.size.Load() >= maxBacklog }

// add copies replies, and reports whether they need a new goroutine to call writeTo.
func (b *backlog) add(replies []byte) (first bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = append(b.waiting, replies...)
	return b.size.Add(int64(len(replies))) == int64(len(replies))
}

// writeTo writes until the backlog is empty, and calls progressed as it shrinks.
func (b *backlog) writeTo(w io.Writer, progressed func()) error {
	for left := int64(1); left > 0; progressed() {
		b.mu.Lock()
		replies := b.waiting
		b.waiting = nil
		b.mu.Unlock()
		if _, err := w.Write(replies); err != nil {
			return err
		}
		left = b.size.Add(-int64(len(replies)))
	}
	return nil
}
