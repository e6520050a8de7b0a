package socket

import (
	"context"
	"io"
	"net"
	"sync"
)

// dialled is the connection under a socket that was dialled. It needs locks,
// because net/http may still be returning from the handshake's write when the socket makes its first.
type dialled struct {
	net.Conn
	bytes            io.ReadWriter
	reading, writing sync.Mutex
}

func dialDirect(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &dialled{Conn: conn, bytes: direct(conn)}, nil
}

func (d *dialled) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	d.reading.Lock()
	defer d.reading.Unlock()
	return d.bytes.Read(p)
}

func (d *dialled) Write(p []byte) (int, error) {
	d.writing.Lock()
	defer d.writing.Unlock()
	return d.bytes.Write(p)
}
