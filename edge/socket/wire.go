package socket

import (
	"context"
	"io"
	"net"
	"sync"

	"github.com/brinkcache/brink/engine/spare"
)

const (
	// Most sockets are idle, so the buffer for reading starts small. It doubles each time that it is filled.
	minReadBytes, maxReadBytes = 256, 16 << 10
	// Writes are gathered up to joinBytes, which costs less than another system call.
	joinBytes = 128 << 10
	// maxHeaderBytes come before a WebSocket message.
	maxHeaderBytes = 14
)

// A wire is the connection under a socket. It does the buffering in the library's
// place, whose buffers have one size for idle and busy sockets.
type wire struct {
	net.Conn
	bytes io.ReadWriter // the same, if need be

	reading        sync.Mutex
	buffer, unread []byte // nil if it was dialled: the library then brings its own

	writing sync.Mutex
	joining int // how many joins are under way
	joined  []byte
}

func dialWire(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &wire{Conn: conn, bytes: direct(conn)}, nil
}

func (w *wire) Read(p []byte) (n int, err error) {
	w.reading.Lock()
	defer w.reading.Unlock()
	if len(w.unread) == 0 && len(p) > 0 {
		if len(p) >= maxReadBytes || w.buffer == nil {
			return w.bytes.Read(p)
		}
		if n, err = w.bytes.Read(w.buffer); n == len(w.buffer) && n < maxReadBytes {
			w.buffer = append(w.buffer, make([]byte, n)...)
		}
		w.unread = w.buffer[:n]
	}
	n = copy(p, w.unread)
	if w.unread = w.unread[n:]; n > 0 {
		return n, nil
	}
	return 0, err
}

func (w *wire) hasUnread() bool {
	w.reading.Lock()
	defer w.reading.Unlock()
	return len(w.unread) > 0
}

func (w *wire) Write(p []byte) (int, error) {
	w.writing.Lock()
	defer w.writing.Unlock()
	if w.joining == 0 || len(w.joined)+len(p) > joinBytes {
		if err := w.flush(); err != nil {
			return 0, err
		}
		if w.joining == 0 || len(p) > joinBytes {
			return w.bytes.Write(p)
		}
	}
	w.joined = append(spare.Grow(w.joined, len(p)), p...)
	return len(p), nil
}

func (w *wire) flush() (err error) {
	if len(w.joined) > 0 {
		_, err = w.bytes.Write(w.joined)
		w.joined = w.joined[:0]
	}
	return err
}

// join gathers what the library writes of a message of some length, during send.
func (w *wire) join(length int, send func() error) error {
	w.writing.Lock()
	w.joining++
	w.joined = spare.Grow(w.joined, min(length, joinBytes)+maxHeaderBytes)
	w.writing.Unlock()
	err := send()
	w.writing.Lock()
	defer w.writing.Unlock()
	if w.joining--; err == nil {
		err = w.flush()
	}
	spare.Give(w.joined)
	w.joined = nil
	return err
}
