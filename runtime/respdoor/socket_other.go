//go:build !linux || !(amd64 || arm64)

package respdoor

import (
	"net"
	"time"
)

// sendPatience is how long a write may wait before the backlog takes it over.
const sendPatience = time.Millisecond

// hangUps has nothing to do where each read is followed by another.
type hangUps struct{}

func (hangUps) start() error { return nil }
func (hangUps) stop()        {}

// A socket here is a plain net.Conn.
type socket struct{ *net.TCPConn }

func (s *socket) open(tcp *net.TCPConn) error {
	s.TCPConn = tcp
	return nil
}

func (s *socket) receive(c *conn) error { return receiveFrom(s.TCPConn, c) }

func (s *socket) trySend(data []byte) int { return s.trySendPieces([][]byte{data}) }

func (s *socket) trySendPieces(pieces [][]byte) int {
	first := front(pieces, maxDirect)
	_ = s.SetWriteDeadline(time.Now().Add(sendPatience))
	n, _ := first.WriteTo(s.TCPConn)
	_ = s.SetWriteDeadline(time.Time{})
	return int(n)
}

// hungUp cannot tell without reading, so a hang-up is noticed only by receive.
func (s *socket) hungUp() bool { return false }
