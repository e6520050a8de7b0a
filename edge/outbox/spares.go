package outbox

// maxSpareBytes is a little more than clients receive between two acknowledgements.
const maxSpareBytes = 96 << 10

// spares are the buffers of forgotten messages, kept so that a busy socket makes no garbage.
type spares struct {
	buffers [][]byte
	free    int // the buffers before this; the sender may still be writing one of the rest
	bytes   int
}

// sliceBytes is what a spare occupies besides its buffer.
const sliceBytes = 24

func (s *spares) add(buffer []byte) {
	if size := cap(buffer) + sliceBytes; s.bytes+size <= maxSpareBytes {
		s.buffers, s.bytes = append(s.buffers, buffer[:0]), s.bytes+size
	}
}

// release says that the sender is done with all that it has taken.
func (s *spares) release() { s.free = len(s.buffers) }

// take returns a buffer for at least so many bytes, or nil. One far larger is
// dropped, because sent messages are counted by their length.
func (s *spares) take(length int) []byte {
	if s.free == 0 {
		return nil
	}
	s.free--
	buffer, last := s.buffers[s.free], len(s.buffers)-1
	s.buffers[s.free], s.buffers[last] = s.buffers[last], nil
	if s.buffers, s.bytes = s.buffers[:last], s.bytes-cap(buffer)-sliceBytes; cap(buffer) > 4*length+64 {
		return nil
	}
	return buffer
}
