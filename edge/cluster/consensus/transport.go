package consensus

import (
	"context"
	"io"
	"log/slog"
	"net"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/edge/socket"
)

const service = "raft"

// streams carry Raft's own transport over the mesh. They implement raft.StreamLayer.
type streams struct {
	self     mesh.Peer
	client   *mesh.Client
	accepted chan net.Conn
	ctx      context.Context
	stop     context.CancelFunc
}

func newStreams(config Config) *streams {
	s := &streams{self: config.Self, client: config.Client, accepted: make(chan net.Conn)}
	s.ctx, s.stop = context.WithCancel(context.Background())
	config.Server.Accept(service, func(_ context.Context, sock *socket.Socket) {
		sock.AbortWith(s.ctx)
		select {
		case s.accepted <- sock.Stream():
			<-sock.Done()
		case <-sock.Done():
		}
	})
	return s
}

func (s *streams) Dial(address raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	sock, err := s.client.Dial(s.ctx, peerAt(address), service)
	if err != nil {
		return nil, err
	}
	return sock.Stream(), nil
}

func (s *streams) Accept() (net.Conn, error) {
	select {
	case conn := <-s.accepted:
		return conn, nil
	case <-s.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (s *streams) Close() error {
	s.stop()
	return nil
}

func (s *streams) Addr() net.Addr { return address(addressOf(s.self)) }

type address string

func (a address) Network() string { return "ws" }
func (a address) String() string  { return string(a) }

// newLogger shows Raft's messages at the level debug: it reports each failed heartbeat as an error.
func newLogger(log *slog.Logger) hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	logger.RegisterSink(&sink{log})
	return logger
}

type sink struct{ log *slog.Logger }

func (s *sink) Accept(_ string, level hclog.Level, message string, args ...any) {
	if level >= hclog.Info {
		s.log.Debug("raft: "+message, args...)
	}
}
