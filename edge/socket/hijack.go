package socket

import (
	"bufio"
	"bytes"
	"net"
	"net/http"
	"time"
)

// The library gets the smallest buffer for reading that bufio has, and one for writing that holds a control frame.
const libraryReadBytes, libraryWriteBytes = 16, 128

// A hijacker puts a wire under the connection that the WebSocket library takes over.
type hijacker struct {
	http.ResponseWriter
	wire    *wire
	library *bufio.Reader
}

func (h *hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	early, _ := buffers.Peek(buffers.Reader.Buffered())
	h.wire = &wire{Conn: conn, bytes: direct(conn), buffer: make([]byte, minReadBytes), unread: bytes.Clone(early)}
	h.library = bufio.NewReaderSize(h.wire, libraryReadBytes)
	return h.wire, bufio.NewReadWriter(h.library, bufio.NewWriterSize(h.wire, libraryWriteBytes)), conn.SetDeadline(time.Time{})
}
