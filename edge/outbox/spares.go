package outbox

import "sync"

// maxSpareBytes is a little more than clients receive between two acknowledgements.
const maxSpareBytes = 96 << 10

// spares are the buffers of forgotten messages, kept so that a busy socket makes no garbage.
type spares struct {
	buffers [][]byte
	free    int // the buffers before this; the sender may still be writing one of the rest
	bytes   int
	// surplus has the buffers that did not fit. The collector empties it, so an idle socket keeps none.
	surplus *sync.Pool
}

// sliceBytes is what a spare occupies besides its buffer.
const sliceBytes = 24

// add keeps a buffer. written says that the sender is known to be done with it.
func (s *spares) add(buffer []byte, written bool) {
	switch size := cap(buffer) + sliceBytes; {
	case s.bytes+size <= maxSpareBytes:
		s.buffers, s.bytes = append(s.buffers, buffer[:0]), s.bytes+size
	case written:
		if s.surplus == nil {
			s.surplus = new(sync.Pool)
		}
		empty := buffer[:0]
		s.surplus.Put(&empty)
	}
}

// release says that the sender is done with all that it has taken.
func (s *spares) release() { s.free = len(s.buffers) }

// take returns a buffer for at least so many bytes, or nil. One far larger is
// dropped, because sent messages are counted by their length.
func (s *spares) take(length int) (buffer []byte) {
	if s.free > 0 {
		s.free--
		last := len(s.buffers) - 1
		buffer, s.buffers[s.free] = s.buffers[s.free], s.buffers[last]
		s.buffers[last] = nil
		s.buffers, s.bytes = s.buffers[:last], s.bytes-cap(buffer)-sliceBytes
	}
	if cap(buffer) < length && s.surplus != nil {
		if pooled, found := s.surplus.Get().(*[]byte); found {
			buffer = *pooled
		}
	}
	if cap(buffer) > 4*length+64 {
		return nil
	}
	return buffer
}
