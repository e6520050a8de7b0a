// Package wsdoor lets clients and edges in over WebSocket. It drives package
// guest with sockets and goroutines.
package wsdoor

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/guest"
	"github.com/brinkcache/brink/edge/jobs"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/socket"
	"github.com/brinkcache/brink/engine"
)

const (
	// MaxHelloBytes bounds a stranger's message. It has room for a long token.
	MaxHelloBytes = 16 << 10
	// helloLimit is how long a stranger may take to say hello.
	helloLimit = 5 * time.Second
	// MaxMessageBytes bounds a client's message: Redis's largest string, and its command.
	MaxMessageBytes = 513 << 20
	// MaxStrangers bounds the sockets that have yet to say hello, which maxclients does not count.
	MaxStrangers = 4096
	// closeGrace is how long sockets get to send their last messages at shutdown.
	closeGrace = time.Second
)

// A Server is the handler of /ws.
type Server struct {
	node       *guest.Node
	version    string
	jobs       *jobs.Queue
	goroutines sync.WaitGroup
	strangers  atomic.Int64
	pipelines  atomic.Int64 // that readers have answered
	lookout    lookout

	mu        sync.Mutex
	sockets   map[*socket.Socket]*line // nil for a stranger
	lines     map[*line]struct{}
	resumable map[string]*line
	closed    bool
}

// NewServer returns a server. Close it when done.
func NewServer(node *guest.Node, version string, queue *jobs.Queue) *Server {
	return &Server{node: node, version: version, jobs: queue, sockets: map[*socket.Socket]*line{}, lines: map[*line]struct{}{}, resumable: map[string]*line{}}
}

// ServeHTTP upgrades the request, and serves the socket on a goroutine of its
// own, so that the request's memory is not kept.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.strangers.Load() >= MaxStrangers {
		http.Error(w, "too many sockets have yet to say hello", http.StatusServiceUnavailable)
		return
	}
	sock, err := socket.Accept(w, r)
	if err != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		sock.Close()
		return
	}
	s.sockets[sock] = nil
	s.strangers.Add(1)
	s.goroutines.Go(func() {
		s.serve(sock)
		sock.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.sockets, sock)
	})
}

// A greeting is a socket's first message.
type greeting struct {
	frame.Hello
	id       int64
	identity engine.Identity
	message  []byte // if requests follow the hello in it
}

func (g *greeting) resumable() bool { return g.Edge || g.Resumable || g.Session != "" }

const (
	errNoHello  engine.Error = "NOAUTH the first frame must be a hello with the node's token"
	errNotANode engine.Error = "NOPERM only the node's own token opens a link between nodes"
)

func (s *Server) serve(sock *socket.Socket) {
	var g greeting
	sock.SetDeadline(time.Now().Add(helloLimit))
	sock.MaxMessageBytes = MaxHelloBytes
	message, err := sock.Read()
	if err != nil && !errors.Is(err, socket.ErrTooLarge) {
		s.strangers.Add(-1)
		return
	}
	if err == nil {
		err = g.read(message, sock.Format)
	}
	if err == nil {
		g.identity, err = s.node.Host.Admit(g.Token)
	}
	if err == nil && g.Edge && g.identity != (engine.Identity{}) {
		err = errNotANode
	}
	if err == nil && g.Edge {
		err = s.node.Downlinks.Refusal()
	}
	if err == nil {
		s.strangers.Add(-1)
		err = s.admit(sock, &g)
	} else {
		defer s.strangers.Add(-1)
	}
	if err != nil {
		_ = sock.Write(func(out engine.Reply) { frame.Refuse(out, g.id, engine.Message(err)) })
		sock.Farewell(nil, nil, true)
	}
}

func (g *greeting) read(message []byte, format frame.Format) error {
	refusal, frames := error(errNoHello), 0
	decoder := frame.Decoder{Format: format}
	err := decoder.Each(message, func(f *frame.Frame) error {
		if frames++; frames > 1 {
			g.message = message
			return nil
		}
		name := f.Text()
		if g.id = f.Int(); string(name) == "hello" {
			g.Hello, refusal = frame.ReadHello(f), nil
		}
		return f.Err()
	})
	switch {
	case err != nil:
		return malformed(err)
	case g.resumable() && frames > 1:
		return errors.New("the hello of a resumable session must be alone in its message")
	case g.Edge && format == frame.JSON:
		return errors.New("an edge must use the subprotocol " + frame.Msgpack.Subprotocol())
	}
	return refusal
}

func malformed(err error) error { return fmt.Errorf("malformed frame: %w", err) }

// admit serves a socket whose token is good, on its old line or a new one.
func (s *Server) admit(sock *socket.Socket, g *greeting) error {
	sock.SetDeadline(time.Time{})
	format := sock.Format
	if sock.MaxMessageBytes = MaxMessageBytes; g.Edge {
		sock.MaxMessageBytes, sock.SilenceLimit, format = 0, link.SilenceLimit, frame.Exact
	}
	s.mu.Lock()
	old := s.resumable[g.Session]
	s.mu.Unlock()
	if old != nil {
		if old.box.Format() == format && old.identity == g.identity && old.serve(sock, g) {
			return nil
		}
		// Nothing that came on it may run after what comes on the new one.
		old.End()
		<-old.ended
	}

	l, err := s.newLine(sock, g)
	if err != nil {
		return err
	}
	if g.Received = 0; !l.serve(sock, g) {
		return errors.New("the session ended as it began")
	}
	return nil
}

func (s *Server) newLine(sock *socket.Socket, g *greeting) (l *line, err error) {
	l = &line{server: s, identity: g.identity, isEdge: g.Edge, ended: make(chan struct{}), busy: true}
	l.remote, l.local = sock.Addresses()
	if g.resumable() {
		l.name = rand.Text()
	}
	if g.Edge {
		l.guest = guest.NewPeer(s.node, l)
	} else if l.guest, err = guest.NewClient(s.node, l, guest.ClientOptions{Identity: g.identity, Format: sock.Format, Resumable: g.resumable(), SkipsHello: g.message != nil}); err != nil {
		return nil, err
	}
	l.box = l.guest.Outbox()
	s.mu.Lock()
	s.lines[l] = struct{}{}
	if l.name != "" {
		s.resumable[l.name] = l
	}
	l.closed = s.closed
	s.mu.Unlock()
	s.goroutines.Go(l.work)
	return l, nil
}

func (s *Server) attached(sock *socket.Socket, l *line) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sockets[sock] = l
}

func (s *Server) forget(l *line) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.lines, l)
	delete(s.resumable, l.name)
}

// Close ends every line, and waits for its goroutines. End the host's sessions
// first, so that running commands get their replies.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	lines, sockets := slices.Collect(maps.Keys(s.lines)), maps.Clone(s.sockets)
	s.mu.Unlock()
	for _, l := range lines {
		l.End()
	}
	for sock, l := range sockets {
		if l == nil {
			sock.Abort()
		}
	}
	impatience := time.AfterFunc(closeGrace, func() {
		for sock := range sockets {
			sock.Abort()
		}
	})
	defer impatience.Stop()
	s.goroutines.Wait()
}
