package socket

import (
	"context"
	"io"
	"net"
)

// dialled is the connection under a socket that was dialled.
type dialled struct {
	net.Conn
	bytes io.ReadWriter
}

func dialDirect(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return dialled{conn, direct(conn)}, nil
}

func (d dialled) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	return d.bytes.Read(p)
}

func (d dialled) Write(p []byte) (int, error) { return d.bytes.Write(p) }
