// Package respdoor lets Redis clients in: it serves RESP over TCP, with one
// goroutine and one session for each connection.
package respdoor

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/edge/jobs"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/session"
)

// acceptPause is the wait after a failed accept, as when file descriptors have run out.
const acceptPause = 100 * time.Millisecond

// A Server serves the connections of some listeners.
type Server struct {
	// TLS, if set before Serve, is spoken on every connection.
	TLS *tls.Config

	hub        *session.Hub
	log        *slog.Logger
	goroutines sync.WaitGroup
	couriers   jobs.Queue // advance woken connections, whose own goroutines would pay a system call to resume waiting for input
	hangUps    hangUps
	workspaces sync.Pool
	outputs    sync.Pool
	pause      func()

	received, sent atomic.Int64
}

// NewServer returns a server that opens its sessions in hub.
// pause lets other clients be served between the pieces of a long reply.
func NewServer(hub *session.Hub, log *slog.Logger, pause func()) *Server {
	s := &Server{hub: hub, log: log, pause: pause, couriers: jobs.Queue{Gather: true}}
	s.workspaces.New = func() any { return newWorkspace() }
	s.outputs.New = func() any { return newOutput() }
	return s
}

// Serve accepts connections, in the background, until the listeners are closed. Call it once.
func (s *Server) Serve(listeners []*net.TCPListener) error {
	if err := s.hangUps.start(); err != nil {
		return err
	}
	for _, listener := range listeners {
		s.goroutines.Go(func() { s.accept(listener) })
	}
	return nil
}

func (s *Server) accept(listener *net.TCPListener) {
	for {
		tcp, err := listener.AcceptTCP()
		switch {
		case err == nil:
			s.goroutines.Go(func() { s.serve(tcp) })
		case errors.Is(err, net.ErrClosed):
			return
		default:
			s.log.Warn("cannot accept a connection", "cause", err)
			time.Sleep(acceptPause)
		}
	}
}

// Wait returns once the listeners and the hub have been closed, and every connection has ended.
func (s *Server) Wait() {
	s.goroutines.Wait()
	s.hangUps.stop()
}

// Traffic returns how many bytes have been received and sent.
func (s *Server) Traffic() (received, sent int64) { return s.received.Load(), s.sent.Load() }

func (s *Server) serve(tcp *net.TCPConn) {
	defer tcp.Close()
	c := &conn{server: s}
	c.courier = c.attend
	c.turn.Lock()
	defer c.turn.Unlock()
	defer func() { c.closed = true }()
	if !s.open(c, tcp) {
		return
	}
	c.serve()
	c.dropReplies()
	killed := c.session.Context().Err() != nil
	if c.session.Close(); !killed {
		c.linger()
		_ = c.socket.Close() // TLS says that nothing was cut off.
	}
}

// open gives a connection its socket and its session, or tells the client why not.
func (s *Server) open(c *conn, tcp *net.TCPConn) bool {
	plain := new(socket)
	c.socket, c.out.Pause, c.out.Borrows = plain, s.pause, s.TLS == nil
	err := plain.open(tcp)
	if s.TLS != nil {
		c.socket = secureSocket{tls.Server(tcp, s.TLS), plain}
	}
	if err == nil {
		c.session, err = s.hub.Open(session.Options{
			Door: c, Full: c.full, Out: &c.out, Buffers: c.buffers, Expires: true,
			Remote: tcp.RemoteAddr().String(), Local: tcp.LocalAddr().String(),
		})
	}
	if err != nil {
		c.out.Error(engine.Message(err))
		_ = tcp.SetDeadline(time.Now().Add(lingerTime))
		_, _ = c.socket.Write(c.out.Buffer)
		return false
	}
	if secure, is := c.socket.(secureSocket); is {
		if err := secure.handshake(c.session.Context()); err != nil {
			s.log.Debug("a TLS handshake failed", "address", tcp.RemoteAddr(), "cause", err)
			c.session.Close()
			return false
		}
	}
	return true
}
