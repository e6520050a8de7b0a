package socket

import (
	"io"
	"net"
	"sync"
)

const (
	// Most sockets are idle, so the buffer for reading starts small. It doubles each time that it is filled.
	minReadBytes, maxReadBytes = 256, 16 << 10
	// A message up to joinBytes is copied behind its header, which costs less than a second write.
	joinBytes = 16 << 10
)

// A wire is the connection under an accepted socket. It does the buffering in
// the library's place, whose buffers have one size for idle and busy sockets.
type wire struct {
	net.Conn
	bytes io.ReadWriter // the same, if need be

	reading        sync.Mutex
	buffer, unread []byte

	writing sync.Mutex
	joining int // how many joins are under way
	joined  []byte
}

func (w *wire) Read(p []byte) (n int, err error) {
	w.reading.Lock()
	defer w.reading.Unlock()
	if len(w.unread) == 0 {
		if len(p) >= maxReadBytes {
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
	if w.joining == 0 {
		return w.bytes.Write(p)
	}
	w.joined = append(w.joined, p...)
	return len(p), nil
}

// join sends all that the library writes during send in one system call.
func (w *wire) join(send func() error) error {
	w.writing.Lock()
	w.joining++
	w.writing.Unlock()
	err := send()
	w.writing.Lock()
	defer w.writing.Unlock()
	if w.joining--; len(w.joined) > 0 && err == nil {
		_, err = w.bytes.Write(w.joined)
	}
	if w.joined = w.joined[:0]; cap(w.joined) > 2*joinBytes {
		w.joined = nil
	}
	return err
}
