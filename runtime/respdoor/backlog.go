package respdoor

import (
	"bytes"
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
	waiting [][]byte
}

func (b *backlog) empty() bool { return b.size.Load() == 0 }
func (b *backlog) full() bool  { return b.size.Load() >= maxBacklog }

// add keeps whole pieces and a copy of the replies after them, and reports
// whether they need a new goroutine to call writeTo.
func (b *backlog) add(pieces [][]byte, replies []byte) (first bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	size := len(replies)
	for _, piece := range pieces {
		b.waiting, size = append(b.waiting, piece), size+len(piece)
	}
	if last := len(b.waiting) - 1; last >= 0 && len(b.waiting[last]) < sendSize {
		b.waiting[last] = append(b.waiting[last], replies...)
	} else if len(replies) > 0 {
		b.waiting = append(b.waiting, bytes.Clone(replies))
	}
	return b.size.Add(int64(size)) == int64(size)
}

// writeTo writes until the backlog is empty, and calls progressed as it shrinks.
func (b *backlog) writeTo(w io.Writer, progressed func()) error {
	for left := int64(1); left > 0; progressed() {
		b.mu.Lock()
		replies := b.waiting[0]
		b.waiting[0], b.waiting = nil, b.waiting[1:]
		b.mu.Unlock()
		if _, err := w.Write(replies); err != nil {
			return err
		}
		left = b.size.Add(-int64(len(replies)))
	}
	return nil
}
