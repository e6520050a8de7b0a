package respdoor

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"

	"github.com/brinkcache/brink/engine"
)

const (
	// maxBacklog is how far a client may fall behind in reading before its
	// commands stop running and its pushes stay in its outbox.
	maxBacklog = 8 << 20
	// backlogStep is how much is written before other clients get the core.
	backlogStep = 256 << 10
)

// A backlog holds the replies that a socket had no room for. A goroutine
// writes them, and lasts only as long as there are any.
type backlog struct {
	size atomic.Int64 // of waiting, and of what is being written

	mu      sync.Mutex
	waiting []parcel
}

// A parcel is what is left of one write.
type parcel struct {
	pieces [][]byte
	size   int
	// With loans, it counts in full until its end, because they keep whole values in memory.
	loans []engine.Loan
}

func (b *backlog) empty() bool { return b.size.Load() == 0 }
func (b *backlog) full() bool  { return b.size.Load() >= maxBacklog }

// add keeps a parcel's pieces, but only a copy of the last. It
// reports whether they need a new goroutine to call writeTo.
func (b *backlog) add(p parcel) (first bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	end := &p.pieces[len(p.pieces)-1]
	if n := len(b.waiting); n > 0 && b.waiting[n-1].size < sendSize && len(p.pieces) == 1 && p.loans == nil {
		last := &b.waiting[n-1]
		lastEnd := &last.pieces[len(last.pieces)-1]
		*lastEnd, last.size = append(*lastEnd, *end...), last.size+p.size
	} else {
		*end = bytes.Clone(*end)
		b.waiting = append(b.waiting, p)
	}
	return b.size.Add(int64(p.size)) == int64(p.size)
}

func (b *backlog) take() (p parcel) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p = b.waiting[0]
	b.waiting[0], b.waiting = parcel{}, b.waiting[1:]
	return p
}

// writeTo empties the backlog, and calls progressed after each write. What follows a failed one is dropped.
func (b *backlog) writeTo(w io.Writer, progressed func(error)) {
	var err error
	for left := int64(1); left > 0; progressed(err) {
		p := b.take()
		for err == nil {
			var n int64
			step := front(p.pieces, backlogStep)
			n, err = step.WriteTo(w)
			if p.pieces = skip(p.pieces, int(n)); len(p.pieces) == 0 {
				break
			}
			if p.loans == nil {
				p.size -= int(n)
				b.size.Add(-n)
			}
			progressed(err)
		}
		returnAll(p.loans)
		left = b.size.Add(-int64(p.size))
	}
}

func returnAll(loans []engine.Loan) {
	for _, loan := range loans {
		loan.Return()
	}
}

// front returns the first bytes of some pieces, up to a limit.
func front(pieces [][]byte, limit int) (first net.Buffers) {
	for ; len(pieces) > 0 && limit > 0; pieces = pieces[1:] {
		first = append(first, pieces[0][:min(len(pieces[0]), limit)])
		limit -= len(pieces[0])
	}
	return first
}

// skip returns what follows the first n bytes of some pieces, and lets go of those.
func skip(pieces [][]byte, n int) [][]byte {
	for ; len(pieces) > 0 && n >= len(pieces[0]); pieces = pieces[1:] {
		n, pieces[0] = n-len(pieces[0]), nil
	}
	if len(pieces) > 0 {
		pieces[0] = pieces[0][n:]
	}
	return pieces
}
