package guest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brinkcache/brink/edge/feed"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/outbox"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family/stream"
)

const (
	// maxQueued requests may be decoded ahead of their turn, so that a cancel among them is seen.
	maxQueued = 1024
	// maxQueuedBytes is the same in bytes.
	maxQueuedBytes = 1 << 20
	// MaxFeeds bounds what one client follows and watches at once.
	MaxFeeds = 4096
	// clientKeepBytes of sent messages are kept for a resumable client that has not acknowledged them.
	clientKeepBytes = 1 << 20
)

type client struct {
	lane
	decoder    frame.Decoder
	skipsHello bool      // the first message to come starts with the hello
	requests   *requests // nil while there are none
	cancelled  []int64   // calls that must not wait for a key
	feeds      feeds
	granted    granted
	leasing    leasing
	pushed     bool // since the last advance
	unread     int  // bytes pushed since the outbox was last empty
}

// ClientOptions describe a client.
type ClientOptions struct {
	Identity engine.Identity
	Format   frame.Format
	// Resumable makes its outbox keep what it has sent.
	Resumable bool
	// SkipsHello says that its first message starts with a hello that has been answered.
	SkipsHello bool
}

// NewClient returns a guest that calls, follows and watches.
func NewClient(node *Node, line Line, o ClientOptions) (Guest, error) {
	box := outbox.New(o.Format, clientKeepBytes*int(engine.OneIf(o.Resumable)))
	c := &client{lane: lane{visit: &visit{Line: line, node: node, box: box}}, decoder: frame.Decoder{Format: o.Format}, skipsHello: o.SkipsHello}
	if o.Format == frame.Msgpack {
		c.decoder.Shortcut = c.cutCalls
	}
	if err := c.open(o.Format.NewEncoder(), SessionOptions{Door: c, Identity: o.Identity, OnRights: c.reviewFeeds}); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *client) Intercept([]byte, int64) bool { return false }

func (c *client) Hungry() bool {
	return c.requests.len()+len(c.leasing.renewals) < maxQueued && (c.requests == nil || c.requests.bytes < maxQueuedBytes)
}

func (c *client) Receive(message []byte) error {
	if c.requests == nil {
		if c.requests, _ = c.node.spareRequests.Get().(*requests); c.requests == nil {
			c.requests = new(requests)
		}
	}
	q := c.requests
	q.compact()
	defer q.keep(message, len(q.all))
	args := (*arena)(&q.words)
	return c.decoder.Each(message, func(f *frame.Frame) error {
		name, id := f.Text(), f.Int()
		if f.Err() != nil || id < 0 {
			return errors.New("a frame starts with its name and an ID, which is an integer from 0 up")
		}
		if c.skipsHello {
			c.skipsHello = false
			return nil
		}
		r := request{id: id}
		switch string(name) {
		case "call":
			if command := args.command(f); f.Err() == nil {
				c.queueCall(id, command)
				return nil
			}
		case "follow":
			r.start = c.readFollow(id, f)
		case "watch":
			command := engine.CloneArgs(args.command(f))
			r.start = func() error { return c.watch(id, command) }
		case "cancel":
			c.cancel(id)
			return nil
		case "ack":
			c.box.Acknowledge(id)
			return nil
		case "ping":
			if !c.crowded() {
				c.box.Write(0, func(out engine.Reply) { frame.Begin(out, "ok", id, 0) })
				return nil
			}
			r.start = func() error {
				frame.Begin(c.answers.Frames, "ok", id, 0)
				return nil
			}
		case "lease":
			c.renew(id)
			return nil
		case "synced":
			c.synced(id)
			return nil
		case "hello":
			r.start = refusal(errors.New("hello comes once, as the first frame"))
		default:
			r.start = refusal(fmt.Errorf("unknown frame %s", engine.Quote(name)))
		}
		if f.Err() != nil {
			r.start = refusal(fmt.Errorf("malformed %s frame: %w", name, f.Err()))
		}
		q.all, q.calls = append(q.all, r), append(q.calls, engine.Call{})
		return nil
	})
}

func refusal(err error) func() error { return func() error { return err } }

// cutCalls queues the calls that a message starts with, and returns their size.
func (c *client) cutCalls(message []byte) (used int) {
	for q := c.requests; ; {
		id, words, size := frame.CutCall(message[used:], q.words)
		if size == 0 {
			return used
		}
		c.queueCall(id, words[len(q.words):len(words):len(words)])
		q.words, used = words, used+size
	}
}

func (c *client) queueCall(id int64, args [][]byte) {
	q, r := c.requests, request{id: id}
	q.calls = c.session.AppendCall(q.calls, args)
	if spec := q.calls[len(q.calls)-1].Spec; spec != nil && spec.Name == "monitor" { // Its lines cannot be told from replies.
		r.start = refusal(errors.New("MONITOR works only over RESP"))
	}
	q.all = append(q.all, r)
}

func (c *client) readFollow(id int64, f *frame.Frame) func() error {
	key, after := string(f.Text()), f.Text()
	from := feed.Cursor{Latest: string(after) == "$"}
	var err error
	if !from.Latest {
		from.ID, err = stream.ParseID(after)
	}
	if err == nil && f.More() {
		from.Epoch, err = feed.ParsePosition(f.Text())
	}
	if err != nil {
		return refusal(err)
	}
	return func() error {
		asRead := c.session.Resolve([][]byte{[]byte("xrange"), []byte(key), []byte("-"), []byte("+")})
		return c.startFeed(id, &asRead, func(onEnd func()) func() {
			return c.node.Feeds.Follow(link.Name{Space: c.space(), Key: key}, from, c.box, id, onEnd)
		})
	}
}

func (c *client) watch(id int64, args [][]byte) error {
	call, err := c.node.watchable(c.space(), args)
	if err != nil {
		return err
	}
	return c.startFeed(id, &call, func(onEnd func()) func() { return c.node.Feeds.Watch(c.space(), call, c.box, id, onEnd) })
}

func (c *client) space() int { return c.session.Client().Space().Index() }

// cancel ends a feed or a wait for a key. A call that has yet to start still runs.
func (c *client) cancel(id int64) {
	if c.stopFeed(id) {
		return
	}
	queued := c.requests.waiting()
	switch i := slices.IndexFunc(queued, func(r request) bool { return r.id == id }); {
	case i >= 0 && queued[i].start != nil:
		queued[i].start = refusal(nil)
	case i >= 0 || slices.Contains(c.answers.Owed(), id):
		c.cancelled = append(c.cancelled, id)
	}
}

func (c *client) Advance(last bool) bool {
	backlog := c.box.Backlog()
	for more := true; more; {
		more = c.runSome()
		err := c.vouch()
		if err == nil {
			err = c.flush()
		}
		if err != nil {
			c.explain(err)
			return false
		}
		more = c.unblockCancelled() || more || c.requests.len() > 0 && c.requests.waiting()[0].start != nil && c.mayStart()
	}
	if c.requests != nil && c.requests.len() == 0 {
		if c.requests.reset() {
			c.node.spareRequests.Put(c.requests)
		}
		c.requests = nil
	}
	if c.overflows(backlog) {
		c.warn("disconnected a client that does not read its pushes")
		c.box.Close()
		return false
	}
	finished := c.session.Ending() || last && (c.requests.len() == 0 || c.blocked())
	return !finished || c.session.Owes()
}

// explain tells the client why its session was killed, unless it knows. Its unanswered calls may or may not have run.
func (c *client) explain(cause error) {
	if !errors.Is(cause, context.Canceled) {
		c.box.Write(0, func(out engine.Reply) { frame.Refuse(out, 0, engine.Message(cause)) })
	}
}

func (c *client) mayStart() bool { return c.session.Answered() && !c.session.Ending() && !c.crowded() }

// runSome runs requests in order. It stops early, and says so, when there is enough to send.
func (c *client) runSome() (more bool) {
	if c.requests.len() == 0 || c.crowded() {
		return false
	}
	for q := c.requests; q.next < len(q.all); q.next++ {
		if q.next >= q.warm && q.len() > 1 {
			c.session.Client().Prefetch(q.calls[q.next:])
			q.warm = q.next + min(q.len(), engine.PrefetchWindow)
		}
		switch r := &q.all[q.next]; {
		case c.full():
			return true
		case r.start == nil:
			if !c.offer(r.id, &q.calls[q.next]) {
				return false
			}
		case !c.mayStart() || len(c.answers.Frames.Bytes()) > 0: // Earlier answers go first.
			return false
		default:
			if err := r.start(); err != nil {
				frame.Refuse(c.answers.Frames, r.id, engine.Message(err))
			}
		}
	}
	return false
}

// unblockCancelled gives up the call that waits for a key, if it was cancelled, and reports whether it did.
func (c *client) unblockCancelled() bool {
	if c.requests.len() == 0 && c.session.Answered() {
		c.cancelled = nil
	}
	if len(c.cancelled) == 0 || !c.blocked() {
		return false
	}
	i := slices.Index(c.cancelled, c.answers.Owed()[0])
	if i < 0 {
		return false
	}
	c.cancelled = slices.Delete(c.cancelled, i, i+1)
	c.answers.Withdraw()
	c.session.Unblock()
	return true
}

// EndPush implements Door.
func (c *client) EndPush() { c.pushed = true }

// overflows reports whether the client is too far behind for the pushes that it
// was just given. One large reply does not count: commands wait for room.
func (c *client) overflows(before int) bool {
	switch added := c.box.Backlog() - before; {
	case before == 0:
		c.unread = 0
	case c.pushed:
		c.unread += max(added, 0)
	}
	c.pushed = false
	return c.unread > outbox.MaxBacklogBytes
}

func (c *client) Release() {}

func (c *client) Close() {
	c.stopFeeds()
	c.session.Close()
	if c.leasing.holder != nil {
		c.leasing.holder.Leave()
	}
}
