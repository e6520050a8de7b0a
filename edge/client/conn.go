package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/outbox"
	"github.com/brinkcache/brink/edge/redial"
	"github.com/brinkcache/brink/engine"
)

const (
	// keepBytes of sent messages are kept to send again, which is what a socket's buffer holds.
	keepBytes = 4 << 20
	// ackBytes of messages are received before the node is told that it can forget them.
	ackBytes = 64 << 10
	// resumePatience is how long requests wait for a lost socket to be replaced.
	resumePatience = 3 * time.Second
)

// The IDs that no request of a caller has.
const (
	pushID = iota
	leaseID
	setupID
)

// ErrClosed is the error of all that is asked of a client after Close.
var ErrClosed = errors.New("the client is closed")

// These end the feeds, and the calls, of a session that cannot resume.
const (
	errLost    engine.Error = "STALE the session with the node was lost"
	errUnknown engine.Error = "UNKNOWN the command may or may not have been applied"
)

// A conn is one session at a node after another. Each lasts across sockets for
// as long as it can resume, and its requests end with it.
type conn struct {
	setup   [][][]byte // the commands that start each session
	urls    int
	stop    context.CancelFunc
	stopped chan struct{}

	mu         sync.Mutex
	box        *outbox.Outbox // nil if there is no session to resume
	name       string         // the node's for the session
	received   int64          // messages
	unacked    int            // bytes
	unready    int            // commands of the setup that have no answer yet
	down       error          // why there is no socket, or nil
	failures   int            // of sockets
	refusal    error          // what new requests get, in place of a wait
	changed    chan struct{}  // closed when any of the last four changes
	rejections int            // of the token, in a row
	patience   *time.Timer
	lastID     int64
	requests   map[int64]*request
	decoder    frame.Decoder
	values     command.Builder
	near       *nearCache // nil if there is none
}

func newConn(dialer redial.Dialer, space, nearBytes int) *conn {
	c := &conn{
		urls: len(dialer.URLs), stopped: make(chan struct{}), down: errors.New("not connected yet"),
		decoder: frame.Decoder{Format: frame.Exact}, // A reply may be larger and deeper than a request.
		changed: make(chan struct{}), lastID: setupID, requests: map[int64]*request{},
	}
	if space != 0 {
		c.setup = append(c.setup, [][]byte{[]byte("select"), fmt.Append(nil, space)})
	}
	if nearBytes > 0 {
		c.near, c.setup = newNearCache(nearBytes), append(c.setup, bytes.Fields([]byte("client tracking on")))
	}
	c.patience = time.AfterFunc(resumePatience, c.expire)
	var ctx context.Context
	ctx, c.stop = context.WithCancel(context.Background())
	dialer.End = (*end)(c)
	go func() {
		defer close(c.stopped)
		dialer.Run(ctx)
	}()
	return c
}

func (c *conn) close() {
	c.stop()
	<-c.stopped
	c.mu.Lock()
	defer c.mu.Unlock()
	c.patience.Stop()
	c.abandon(ErrClosed)
	c.refusal = ErrClosed
	c.announce()
}

func (c *conn) announce() {
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *conn) usable() bool { return c.down == nil && c.box != nil && c.unready == 0 }

// await waits, holding mu before and after, until the session is usable or giveUp returns an error.
func (c *conn) await(ctx context.Context, giveUp func() error) error {
	for ctx.Err() == nil {
		if c.usable() {
			return nil
		}
		if err := giveUp(); err != nil {
			return err
		}
		changed := c.changed
		c.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		c.mu.Lock()
	}
	return context.Cause(ctx)
}

// expire gives up the session, which would otherwise run writes long after their callers were told otherwise.
func (c *conn) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.down != nil && !errors.Is(c.refusal, ErrClosed) {
		c.abandon(c.down)
		c.refusal = engine.Errorf("TRYAGAIN the command was not run, because there is no connection to the node: %v", c.down)
		c.announce()
	}
}

// abandon makes sure that the session will not resume, and ends its requests.
func (c *conn) abandon(cause error) {
	if c.box != nil {
		c.box.Close()
	}
	if c.box = nil; c.near != nil {
		c.near.reset()
	}
	for _, r := range c.requests {
		if r.isFeed {
			r.end(fmt.Errorf("%w: %w", errLost, cause))
		} else {
			r.end(fmt.Errorf("%w: %w", errUnknown, cause))
		}
	}
	clear(c.requests)
}

// An end is a conn as its dialer sees it.
type end conn

func (e *end) Heard(time.Time) {}

func (e *end) Hello() frame.Hello {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.box == nil {
		return frame.Hello{Session: e.name, Received: -1}
	}
	return frame.Hello{Session: e.name, Received: e.received}
}

func (e *end) Welcome(answer frame.Hello, _ time.Time) (*outbox.Outbox, error) {
	c := (*conn)(e)
	c.mu.Lock()
	defer c.mu.Unlock()
	if resumes := answer.Session == c.name; !resumes || c.box == nil || !c.box.Rewind(answer.Received) {
		lost := errors.New("the connection broke, and its session could not resume")
		if c.abandon(lost); resumes {
			return nil, lost
		}
		c.box, c.name, c.received, c.unready = outbox.New(frame.Msgpack, keepBytes), answer.Session, 0, len(c.setup)
		for _, words := range c.setup {
			c.box.Write(0, func(out engine.Reply) { writeCall(out, setupID, words) })
		}
	}
	c.patience.Stop()
	c.down, c.refusal = nil, nil
	c.announce()
	return c.box, nil
}

func (e *end) Lost(cause error, _ time.Time) {
	c := (*conn)(e)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.down == nil && c.refusal == nil {
		c.patience.Reset(resumePatience)
	}
	if c.rejections++; c.down == nil || command.Code(cause) != "WRONGPASS" {
		c.rejections = 0
	}
	if c.rejections >= c.urls { // To wait would not help.
		c.patience.Stop()
		c.abandon(cause)
		c.refusal = cause
	}
	c.down = cause
	c.failures++
	c.announce()
}

func (e *end) Receive(message []byte, _ time.Time) error {
	c := (*conn)(e)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.received++
	if err := c.decoder.Each(message, func(f *frame.Frame) error { return c.apply(f, len(message)) }); err != nil {
		c.values = command.Builder{}
		if c.unready > 0 { // No session will get further.
			c.refusal = err
		}
		c.abandon(err)
		return err
	}
	if c.unacked += len(message); c.unacked >= ackBytes {
		c.unacked = 0
		c.box.Write(0, func(out engine.Reply) { frame.Begin(out, "ack", c.received, 0) })
	}
	return nil
}

func (c *conn) apply(f *frame.Frame, messageBytes int) error {
	var ev event
	ev.name, ev.id = eventNamed(f.Text()), f.Int()
	if ev.name == refused {
		ev.value = command.Fail(engine.Error(f.Text()))
	} else if f.More() {
		f.Play(&c.values)
		ev.value = c.values.Take()
	}
	for f.More() {
		f.Play(&c.values)
		ev.more = append(ev.more, c.values.Take())
	}
	switch {
	case f.Err() != nil:
		return f.Err()
	case ev.name == syncing:
		c.box.Write(0, func(out engine.Reply) { frame.Begin(out, "synced", ev.id, 0) })
	case ev.name == refused && ev.id <= setupID: // The node cannot go on with this session.
		return ev.value.Err()
	case ev.id == setupID:
		c.unready--
		c.announce()
	case c.near != nil && ev.id == leaseID:
		millis, _ := ev.value.Int()
		c.takeLease(time.Duration(millis) * time.Millisecond)
	case c.near != nil && ev.id == pushID:
		c.near.invalidate(ev.value)
	default:
		c.deliver(ev, messageBytes)
	}
	return nil
}
