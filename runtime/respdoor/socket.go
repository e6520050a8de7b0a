package respdoor

import (
	"context"
	"crypto/tls"
	"net"
	"time"
)

// A transport carries a connection's bytes: a socket, or TLS on one.
type transport interface {
	net.Conn
	CloseWrite() error
	// receive feeds input to c until that is closed, or until an error. It takes c's turn for each read.
	receive(c *conn) error
	// trySend returns how much of data was sent without waiting.
	trySend(data []byte) int
	// trySendPieces is trySend for up to maxDirect bytes in several pieces.
	trySendPieces(pieces [][]byte) int
	// hungUp reports whether the client is known to have closed its end. Any goroutine may call it.
	hungUp() bool
}

// receiveFrom is receive for any connection.
func receiveFrom(source net.Conn, c *conn) error {
	// Waiting on a small buffer lets an idle connection do without a workspace.
	var first [minRoom]byte
	for {
		n, err := source.Read(first[:])
		c.turn.Lock()
		if n > 0 && !c.closed {
			c.consume(copy(c.room(), first[:n]))
		}
		closed := c.closed
		if c.turn.Unlock(); closed || err != nil {
			return err
		}
	}
}

// handshakeLimit is how long a stranger may take to start TLS.
const handshakeLimit = 5 * time.Second

// A secureSocket is TLS on a socket.
type secureSocket struct {
	*tls.Conn
	under *socket
}

func (s secureSocket) handshake(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, handshakeLimit)
	defer cancel()
	return s.HandshakeContext(ctx)
}

func (s secureSocket) receive(c *conn) error { return receiveFrom(s.Conn, c) }
func (s secureSocket) hungUp() bool          { return s.under.hungUp() }

// trySend leaves all to the backlog, because a TLS write that has timed out cannot go on.
func (s secureSocket) trySend([]byte) int         { return 0 }
func (s secureSocket) trySendPieces([][]byte) int { return 0 }
