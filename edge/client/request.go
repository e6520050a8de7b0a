package client

import (
	"context"
	"errors"

	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/wake"
)

// maxUnreadBytes of messages may wait for the reader of a feed.
const maxUnreadBytes = 8 << 20

var errBehind = errors.New("the reader has fallen too far behind")

// An event is a frame from the node.
type event struct {
	name  eventName
	id    int64
	value command.Value
	more  []command.Value
}

type eventName uint8

const (
	other eventName = iota
	answered
	refused
	entry
	gap
	result
	syncing
)

func eventNamed(name []byte) eventName {
	switch string(name) {
	case "ok":
		return answered
	case "err":
		return refused
	case "entry":
		return entry
	case "gap":
		return gap
	case "value":
		return result
	case "sync":
		return syncing
	}
	return other
}

// A request is some calls, or a feed, and the events that have come for it. Its conn's lock guards it.
type request struct {
	first, count int64 // its IDs
	isFeed       bool
	arrived      wake.Bell

	events      []event
	err         error // what follows them
	unreadBytes int
	lastMessage int64
}

func newRequest(count int, isFeed bool) *request {
	return &request{count: int64(count), isFeed: isFeed, arrived: wake.NewBell()}
}

func (r *request) end(err error) {
	r.err = err
	r.arrived.Ring()
}

func writeCall(out engine.Reply, id int64, words [][]byte) {
	frame.Begin(out, "call", id, 1)
	frame.Texts(out, words)
}

// ask numbers a request, and queues the frames that write encodes. Those of all
// callers that are queued when the socket is next free go in one message.
func (c *conn) ask(ctx context.Context, r *request, write func(out engine.Reply)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.await(ctx, func() error { return c.refusal }); err != nil {
		return err
	}
	r.first = c.lastID + 1
	for range r.count {
		c.lastID++
		c.requests[c.lastID] = r
	}
	c.box.Write(0, write)
	return nil
}

func (c *conn) deliver(ev event, messageBytes int) {
	r := c.requests[ev.id]
	switch {
	case r == nil:
		return
	case !r.isFeed:
		delete(c.requests, ev.id)
	case ev.name == refused && command.Code(ev.value.Err()) == "WRONGPASS":
		return // The token has expired, so the session is about to end, and the next may have a new one.
	case ev.name == refused:
		delete(c.requests, ev.id)
		r.end(ev.value.Err())
		return
	case r.lastMessage != c.received && r.unreadBytes > maxUnreadBytes:
		c.forget(r)
		r.end(errBehind)
		return
	case r.lastMessage != c.received:
		r.lastMessage, r.unreadBytes = c.received, r.unreadBytes+messageBytes
	}
	if r.events = append(r.events, ev); r.isFeed || ev.id == r.first+r.count-1 {
		r.arrived.Ring()
	}
}

// next waits for a feed's events, or for the answer to the last of some calls. Events may come with an error.
func (c *conn) next(ctx context.Context, r *request) (events []event, err error) {
	select {
	case <-r.arrived:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	events, r.events, r.unreadBytes = r.events, nil, 0
	return events, r.err
}

// cancel ends a request's feed, or its waits for keys.
func (c *conn) cancel(r *request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forget(r)
}

func (c *conn) forget(r *request) {
	c.sendCancel(r)
	for id := r.first; id < r.first+r.count; id++ {
		delete(c.requests, id)
	}
	if c.requests[pushID] == r {
		delete(c.requests, pushID)
	}
}

func (c *conn) sendCancel(r *request) {
	for id := r.first; id < r.first+r.count; id++ {
		if c.requests[id] == r {
			c.box.Write(0, func(out engine.Reply) { frame.Begin(out, "cancel", id, 0) })
		}
	}
}

// run sends commands back to back, and returns a reply for each.
func (c *conn) run(ctx context.Context, commands [][][]byte, waits bool) []command.Value {
	r := newRequest(len(commands), false)
	err := c.ask(ctx, r, func(out engine.Reply) {
		for i, words := range commands {
			writeCall(out, r.first+int64(i), words)
		}
	})
	var events []event
	if err == nil {
		if events, err = c.next(ctx, r); err != nil {
			events = append(events, c.giveUp(ctx, r, waits)...)
		}
	}
	replies := make([]command.Value, len(commands))
	for i := 0; err != nil && i < len(replies); i++ {
		replies[i] = command.Fail(err)
	}
	for _, ev := range events {
		replies[ev.id-r.first] = ev.value
	}
	return replies
}

// giveUp returns the answers that have come nonetheless. After a wait for a key
// it makes a round trip, because an element that was just taken must not be lost.
func (c *conn) giveUp(ctx context.Context, r *request, waits bool) []event {
	c.mu.Lock()
	defer c.mu.Unlock()
	if waits && r.err == nil {
		c.sendCancel(r)
		c.mu.Unlock()
		lingering, cancel := context.WithTimeout(context.WithoutCancel(ctx), resumePatience)
		c.run(lingering, [][][]byte{{[]byte("ping")}}, false)
		cancel()
		c.mu.Lock()
	}
	c.forget(r)
	return r.events
}
