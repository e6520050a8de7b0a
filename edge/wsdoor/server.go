// Package wsdoor lets clients and edges in over WebSocket.
package wsdoor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/feed"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/socket"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/pubsub"
)

const (
	// MaxHelloBytes bounds a stranger's message. It has room for a long token.
	MaxHelloBytes = 16 << 10
	// helloLimit is how long a stranger may take to say hello.
	helloLimit = 5 * time.Second
	// MaxMessageBytes bounds a client's message: Redis's largest string, and its command.
	MaxMessageBytes = 513 << 20
	// closeGrace is how long sockets get to send their last messages at shutdown.
	closeGrace = time.Second
)

// A Host is the node behind the door.
type Host interface {
	// Admits reports whether a token is the node's.
	Admits(token string) bool
	// Open starts a session, for a client that has been admitted.
	Open(options SessionOptions) (Session, error)
}

// SessionOptions describe a new session.
type SessionOptions struct {
	Door          Door
	Out           engine.Reply
	Remote, Local string
	// ForEdge says that it runs what an edge forwards, and is not a client of this node.
	ForEdge bool
}

// A Door is told of a session's progress. Wake and Gone may be called from any goroutine.
type Door interface {
	// EndReply and EndPush follow the values of each reply and each push.
	EndReply()
	EndPush()
	// SetProtocol asks for another version of RESP.
	SetProtocol(version int)
	// Wake asks for a Flush, and for the command that was not taken.
	Wake()
	// Gone reports whether the client cannot be reached.
	Gone() bool
}

// A Session runs one client's commands in order, and never waits for a key or another node.
type Session interface {
	Resolve(args [][]byte) engine.Call
	// Run takes a command, or returns false until after the next Wake.
	Run(call *engine.Call) (taken bool)
	// Permit returns why the client may not run a command, if it may not.
	Permit(call *engine.Call) error
	// Flush writes what has arrived and waits at the reply gate. An error ends the session.
	Flush() error
	// Answered reports whether all commands have their replies, and Owes
	// whether one lacks it that is not waiting for a key.
	Answered() bool
	Owes() bool
	// Unblock ends the wait for a key, with an UNBLOCKED error.
	Unblock()
	// Ending reports whether the session takes no more commands.
	Ending() bool
	// Context is done once the session is killed.
	Context() context.Context
	Client() *engine.Client
	Close()
}

// Config says how to build a Server.
type Config struct {
	Host      Host
	Engine    *engine.Engine
	Broker    *pubsub.Broker
	Feeds     *feed.Hub
	Downlinks *link.Downlinks
	// Uplink is nil at an owner.
	Uplink  *link.Uplink
	Version string
	Log     *slog.Logger
}

// A Server is the handler of /ws.
type Server struct {
	Config
	goroutines sync.WaitGroup

	mu        sync.Mutex
	sockets   map[*socket.Socket]*line // nil for a stranger
	lines     map[*line]struct{}
	resumable map[string]*line
	closed    bool
}

// NewServer returns a server. Close it when done.
func NewServer(config Config) *Server {
	return &Server{Config: config, sockets: map[*socket.Socket]*line{}, lines: map[*line]struct{}{}, resumable: map[string]*line{}}
}

// ServeHTTP upgrades the request, and serves the socket on a goroutine of its
// own, so that the request's memory is not kept.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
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
	id      int64
	message []byte // if requests follow the hello in it
}

func (g *greeting) resumable() bool { return g.Edge || g.Resumable || g.Session != "" }

const (
	errNoHello   engine.Error = "NOAUTH the first frame must be a hello with the node's token"
	errWrongPass engine.Error = "WRONGPASS the token is not this node's"
)

func (s *Server) serve(sock *socket.Socket) {
	var g greeting
	sock.SetDeadline(time.Now().Add(helloLimit))
	sock.MaxMessageBytes = MaxHelloBytes
	message, err := sock.Read()
	if err != nil && !errors.Is(err, socket.ErrTooLarge) {
		return
	}
	if err == nil {
		err = g.read(message, sock.Format)
	}
	if err == nil && !s.Host.Admits(g.Token) {
		err = errWrongPass
	}
	if err == nil {
		err = s.admit(sock, &g)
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
		if old.box.Format() == format && old.serve(sock, g) {
			return nil
		}
		// Nothing that came on it may run after what comes on the new one.
		old.end()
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
	l = &line{server: s, ended: make(chan struct{}), busy: true}
	l.remote, l.local = sock.Addresses()
	if g.resumable() {
		l.name = rand.Text()
	}
	if g.Edge {
		l.guest = newPeer(l)
		s.Log.Info("an edge has linked", "address", l.remote)
	} else if l.guest, err = newClient(l, sock.Format, g.message != nil); err != nil {
		return nil, err
	}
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
		l.end()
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
