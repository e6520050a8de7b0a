package socket

import (
	"bufio"
	"net"
	"net/http"
	"time"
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
	return h.conn, buffers, h.conn.SetDeadline(time.Time{})
}
