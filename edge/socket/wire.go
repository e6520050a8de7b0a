package socket

import (
	"encoding/binary"
	"io"
	"math"
	"net"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// Most sockets are idle, so the buffer for reading starts small. It doubles each time that it is filled.
	minReadBytes, maxReadBytes = 256, 16 << 10
	// trustedBytes are set aside for a message on the word of its header.
	trustedBytes = 2 << 20
	// A message up to joinBytes is copied behind its header, which costs less than a second write.
	joinBytes = 16 << 10
)

// These are parts of a frame's first two bytes, as in RFC 6455, section 5.2.
const (
	wholeText, wholeBinary = 0x81, 0x82
	masked                 = 0x80
	length16, length64     = 126, 127
)

// A wire is the connection under an accepted socket. It sends messages, and
// takes those that arrive in one piece, without the library, whose locks cost
// more than ten commands do. Fragments, control frames and faults are the library's.
type wire struct {
	net.Conn
	bytes io.ReadWriter // the same, if need be
	// closing says that the library may be reading on another goroutine, and must have the last word.
	closing atomic.Bool

	reading        sync.Mutex
	buffer, unread []byte
	trusted        int // trustedBytes, but for the first message, which is a stranger's

	writing sync.Mutex
	joined  []byte
}

func (w *wire) fill() error {
	n, err := w.bytes.Read(w.buffer)
	if n == len(w.buffer) && n < maxReadBytes {
		w.buffer = append(w.buffer, make([]byte, n)...)
	}
	if w.unread = w.buffer[:n]; n > 0 {
		return nil
	}
	return err
}

// Read never lets the library's buffer get ahead of its message.
func (w *wire) Read(p []byte) (n int, err error) {
	w.reading.Lock()
	defer w.reading.Unlock()
	switch {
	case len(w.unread) > 0:
	case len(p) >= maxReadBytes:
		return w.bytes.Read(p)
	default:
		err = w.fill()
	}
	if len(p) <= libraryReadBytes {
		p = p[:min(len(p), 1)]
	}
	n = copy(p, w.unread)
	w.unread = w.unread[n:]
	return n, err
}

// readWhole waits for bytes, and appends the message that they start with, if it is all there in one frame.
func (w *wire) readWhole(message []byte) (all []byte, found bool, err error) {
	w.reading.Lock()
	defer w.reading.Unlock()
	if len(w.unread) == 0 {
		err = w.fill()
	}
	defer func() { w.trusted = trustedBytes }()
	frame := w.unread
	if len(frame) < 4 || frame[0] != wholeBinary && frame[0] != wholeText || frame[1]&masked == 0 || w.closing.Load() {
		return message, false, err
	}
	length, rest := int(frame[1]&^masked), frame[2:]
	switch length {
	case length16:
		length, rest = int(binary.BigEndian.Uint16(rest)), rest[2:]
	case length64:
		if len(rest) < 8 {
			return message, false, nil
		}
		length = int(min(binary.BigEndian.Uint64(rest), trustedBytes))
		rest = nil
	}
	if len(rest) < 4+length {
		// A spare byte lets the reader find the end without growing.
		return slices.Grow(message, min(length, w.trusted)+1), false, nil
	}
	message = slices.Grow(message, length)[:length]
	unmask(message, rest[4:], binary.LittleEndian.Uint32(rest))
	w.unread = rest[4+length:]
	return message, true, nil
}

func unmask(to, from []byte, key uint32) {
	wide := uint64(key)<<32 | uint64(key)
	for ; len(to) >= 8 && len(from) >= 8; to, from = to[8:], from[8:] {
		binary.LittleEndian.PutUint64(to, binary.LittleEndian.Uint64(from)^wide)
	}
	for i := range to {
		to[i] = from[i] ^ byte(wide>>(8*i))
	}
}

func (w *wire) hasUnread() bool {
	w.reading.Lock()
	defer w.reading.Unlock()
	return len(w.unread) > 0
}

func (w *wire) Write(p []byte) (int, error) {
	w.writing.Lock()
	defer w.writing.Unlock()
	return w.Conn.Write(p)
}

// writeWhole sends a message in one frame.
func (w *wire) writeWhole(start byte, message []byte) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	frame := append(w.joined[:0], start)
	switch length := len(message); {
	case w.closing.Load():
		return net.ErrClosed
	case length < length16:
		frame = append(frame, byte(length))
	case length <= math.MaxUint16:
		frame = binary.BigEndian.AppendUint16(append(frame, length16), uint16(length))
	default:
		frame = binary.BigEndian.AppendUint64(append(frame, length64), uint64(length))
	}
	if len(message) > joinBytes {
		_, err := (&net.Buffers{frame, message}).WriteTo(w.Conn)
		return err
	}
	w.joined = append(frame, message...)
	_, err := w.bytes.Write(w.joined)
	return err
}
