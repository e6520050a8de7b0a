// Package socket carries messages over a WebSocket. It is the only package that
// knows the WebSocket library.
package socket

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/jobs"
	"github.com/brinkcache/brink/edge/outbox"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/spare"
	"github.com/brinkcache/brink/engine/wake"
)

const (
	// chunkBytes of a large message arrive between signs of life.
	chunkBytes = 32 << 10
	// chunkLimit is how long so many take to send, on the slowest link that KeepAlive bears.
	chunkLimit = time.Second
	// farewellLimit is how long a peer gets to read its last messages.
	farewellLimit = 5 * time.Second
)

// A Socket is an open WebSocket. One goroutine reads it, and Closes it at the end.
type Socket struct {
	// Format is what the subprotocol asks for.
	Format frame.Format
	// MaxMessageBytes, unless zero, bounds what Read accepts.
	MaxMessageBytes int
	// SilenceLimit, unless zero, is how long Read waits for the next bytes.
	SilenceLimit time.Duration
	// OnBytes, if set on a socket that was dialled, is called whenever bytes have arrived.
	OnBytes func()

	ws       *websocket.Conn
	conn     net.Conn
	wire     *wire
	library  *bufio.Reader // between that and ws, unless it was dialled
	ctx      context.Context
	cancel   context.CancelFunc
	expected int // about the last message's size, because a busy link's are alike
	senders  sync.WaitGroup
	// uploadUntil is when the message being sent has taken too long, in Unix nanoseconds.
	uploadUntil atomic.Int64
}

func newSocket(ws *websocket.Conn, conn net.Conn) *Socket {
	if secure, is := conn.(*tls.Conn); is { // Closing that would wait to say goodbye.
		conn = secure.NetConn()
	}
	s := &Socket{ws: ws, conn: conn}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	if ws.SetReadLimit(-1); ws.Subprotocol() == frame.JSON.Subprotocol() {
		s.Format = frame.JSON
	}
	return s
}

// Accept upgrades a request from the same origin, or from no browser. If it
// fails, it has answered the request. Without a subprotocol the format is Msgpack.
func Accept(w http.ResponseWriter, r *http.Request) (*Socket, error) {
	taken := &hijacker{ResponseWriter: w}
	ws, err := websocket.Accept(taken, r, &websocket.AcceptOptions{Subprotocols: []string{frame.Msgpack.Subprotocol(), frame.JSON.Subprotocol()}})
	if err != nil {
		return nil, err
	}
	s := newSocket(ws, taken.wire.Conn)
	s.wire, s.library = taken.wire, taken.library
	return s, nil
}

// Dial opens a socket for msgpack. ctx bounds only the opening.
func Dial(ctx context.Context, url string, secure *tls.Config) (*Socket, error) {
	return DialWith(ctx, url, secure, nil)
}

// DialWith is Dial with headers for the request. If it is refused, the error has the start of the response.
func DialWith(ctx context.Context, url string, secure *tls.Config, header http.Header) (*Socket, error) {
	var conn net.Conn
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { conn = got.Conn }})
	client := &http.Client{
		Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: secure, DialContext: dialWire},
		// A redirect would take the token to a host that nobody named.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	ws, response, err := websocket.Dial(ctx, url, &websocket.DialOptions{HTTPClient: client, HTTPHeader: header, Subprotocols: []string{frame.Msgpack.Subprotocol()}})
	if err != nil && header != nil && response != nil {
		reason, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s: %q", response.Status, bytes.TrimSpace(reason))
	} else if err != nil {
		return nil, err
	}
	s := newSocket(ws, conn)
	s.wire = s.conn.(*wire)
	return s, nil
}

// Addresses returns the two ends of the connection.
func (s *Socket) Addresses() (remote, local string) {
	return s.conn.RemoteAddr().String(), s.conn.LocalAddr().String()
}

// ErrTooLarge is what Read's error wraps when a message passes MaxMessageBytes.
var ErrTooLarge = errors.New("the message is too large")

// Read returns the next message, which the caller may keep, or give to package spare.
func (s *Socket) Read() ([]byte, error) {
	s.expectBytes()
	var message []byte
	step := chunkBytes
	if s.SilenceLimit == 0 && s.OnBytes == nil {
		step = joinBytes
	}
	_, reader, err := s.ws.Reader(context.Background())
	for err == nil {
		if len(message) == cap(message) {
			message = spare.Grow(message, s.room(len(message)))
		}
		var n int
		n, err = reader.Read(message[len(message):min(cap(message), len(message)+step)])
		message = message[:len(message)+n]
		if err := s.checkSize(message); err != nil {
			return nil, err
		}
		// The library wraps the EOF of a connection that ends inside a message.
		whole := err == io.EOF //nolint:errorlint // See above.
		if s.OnBytes != nil && (whole || err == nil && len(message) >= chunkBytes) {
			s.OnBytes()
		}
		if whole {
			s.expected = min(len(message)+1, spare.MaxBytes)
			return message, nil
		}
		if len(message) >= chunkBytes {
			s.expectBytes()
		}
	}
	return nil, err
}

// room returns how much more to make room for, after so many bytes of a message. Only one that is already long gets much.
func (s *Socket) room(arrived int) int {
	if arrived == 0 {
		return max(minReadBytes, min(s.expected, maxReadBytes))
	}
	return max(1, s.expected-arrived)
}

func (s *Socket) checkSize(message []byte) error {
	if s.MaxMessageBytes > 0 && len(message) > s.MaxMessageBytes {
		return fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, s.MaxMessageBytes)
	}
	return nil
}

// HasUnread reports whether bytes that follow the last message have been received.
func (s *Socket) HasUnread() bool {
	return s.library != nil && (s.library.Buffered() > 0 || s.wire.hasUnread())
}

func (s *Socket) expectBytes() {
	if s.SilenceLimit > 0 {
		_ = s.conn.SetReadDeadline(time.Now().Add(s.SilenceLimit))
	}
}

// KeepAlive pings a peer that has nothing to say, so that only a broken socket
// meets SilenceLimit. It returns once the socket is closed.
func (s *Socket) KeepAlive() {
	for {
		select {
		case <-time.After(s.SilenceLimit / 3):
		case <-s.Done():
			return
		}
		// A ping would wait behind a message that is still on its way.
		if time.Now().UnixNano() < s.uploadUntil.Load() || s.ws.Ping(s.ctx) == nil {
			s.expectBytes()
		}
	}
}

// SetDeadline ends reading and writing at a time, or with the zero time never.
func (s *Socket) SetDeadline(deadline time.Time) { _ = s.conn.SetDeadline(deadline) }

// SaidGoodbye reports whether Read's error is the peer's deliberate close.
func SaidGoodbye(err error) bool { return websocket.CloseStatus(err) == websocket.StatusNormalClosure }

// Write sends the frames that write encodes as one message, and waits for that.
func (s *Socket) Write(write func(out engine.Reply)) error {
	out := s.Format.NewEncoder()
	write(out)
	return s.Send(out.Bytes())
}

// Send sends encoded frames as one message, and waits for that.
func (s *Socket) Send(frames []byte) error {
	kind := websocket.MessageBinary
	if s.Format == frame.JSON {
		kind = websocket.MessageText
	}
	if len(frames) > chunkBytes {
		s.uploadUntil.Store(time.Now().Add(time.Duration(len(frames)/chunkBytes) * chunkLimit).UnixNano())
		defer s.uploadUntil.Store(0)
	}
	return s.wire.join(len(frames), func() error { return s.ws.Write(context.Background(), kind, frames) })
}

// SendFrom sends an outbox's messages, each once the log has released it, until detach is called.
// With a queue, it has a goroutine only while there is something to send.
func (s *Socket) SendFrom(box *outbox.Outbox, log *engine.Log, queue *jobs.Queue) (detach func()) {
	if drain := func() { s.Drain(box, log) }; queue != nil {
		box.Attach(func() { queue.Go(&s.senders, drain) })
	} else {
		bell := wake.NewBell()
		s.senders.Go(func() { s.drainAtEach(bell, drain) })
		box.Attach(bell.Ring)
	}
	return func() {
		box.Attach(nil)
		s.Abort()
		s.senders.Wait()
		s.Drain(box, log) // It sends nothing, but waits for any other Drain.
	}
}

func (s *Socket) drainAtEach(bell wake.Bell, drain func()) {
	for {
		select {
		case <-bell:
			drain()
		case <-s.Done():
			return
		}
	}
}

// Drain sends messages until the outbox has none.
func (s *Socket) Drain(box *outbox.Outbox, log *engine.Log) {
	box.Sending.Lock()
	defer box.Sending.Unlock()
	for s.ctx.Err() == nil {
		message, found := box.Take()
		if !found {
			return
		}
		err := log.Await(s.ctx, message.Needs)
		if errors.Is(err, engine.ErrUnknown) { // It can never be sent, so nothing behind it may be.
			box.Close()
		}
		if err != nil || s.Send(message.Frames) != nil {
			s.Abort()
		}
	}
}

// Farewell sends what is left in the outbox, if any, and then closes the socket
// as the protocol asks: normally, or with fault as the peer's doing.
func (s *Socket) Farewell(box *outbox.Outbox, log *engine.Log, fault bool) {
	impatience := time.AfterFunc(farewellLimit, s.Abort)
	defer impatience.Stop()
	if box != nil {
		s.Drain(box, log)
	}
	status := websocket.StatusNormalClosure
	if fault {
		status = websocket.StatusPolicyViolation
	}
	_ = s.ws.Close(status, "")
}

// Abort cuts the connection at once. Any goroutine may call it.
func (s *Socket) Abort() {
	s.cancel()
	_ = s.conn.Close()
}

// Done is closed once the socket is aborted.
func (s *Socket) Done() <-chan struct{} { return s.ctx.Done() }

// Close aborts the socket and frees it.
func (s *Socket) Close() {
	s.Abort()
	_ = s.ws.CloseNow()
}
