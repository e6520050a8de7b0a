package socket

import (
	"bufio"
	"net"
	"net/http"
	"time"
)

// Every socket keeps its buffers, and most are idle. A message that does not fit costs one more system call.
const (
	readBufferBytes  = 512
	writeBufferBytes = 1024
)

// A hijacker keeps the connection that the WebSocket library takes over, which
// has no other way to be cut while it waits for a peer's close.
type hijacker struct {
	http.ResponseWriter
	conn net.Conn
}

func (h *hijacker) Hijack() (conn net.Conn, buffers *bufio.ReadWriter, err error) {
	if h.conn, buffers, err = http.NewResponseController(h.ResponseWriter).Hijack(); err != nil {
		return nil, nil, err
	}
	if buffers.Reader.Buffered() == 0 {
		buffers = bufio.NewReadWriter(bufio.NewReaderSize(h.conn, readBufferBytes), bufio.NewWriterSize(h.conn, writeBufferBytes))
	}
	return h.conn, buffers, h.conn.SetDeadline(time.Time{})
}
