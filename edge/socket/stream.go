package socket

import (
	"context"
	"net"

	"github.com/coder/websocket"
)

// Stream turns the socket into a stream of bytes, for a library that brings its own framing.
func (s *Socket) Stream() net.Conn {
	return stream{websocket.NetConn(s.ctx, s.ws, websocket.MessageBinary), s}
}

type stream struct {
	net.Conn
	socket *Socket
}

// Close does not wait for the peer's goodbye, which a dead one never sends.
func (s stream) Close() error {
	s.socket.Close()
	_ = s.Conn.Close()
	return nil
}

// AbortWith aborts the socket once ctx is done.
func (s *Socket) AbortWith(ctx context.Context) {
	stop := context.AfterFunc(ctx, s.Abort)
	context.AfterFunc(s.ctx, func() { stop() })
}
