package feed

import (
	"bytes"
	"sync"
	"sync/atomic"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/outbox"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/pubsub"
)

// Channels keeps a node subscribed at each node of its upstream, once, to each channel and
// pattern that its own broker has subscribers for. It is safe for concurrent use.
type Channels struct {
	upstream *link.Upstream
	broker   *pubsub.Broker

	mu        sync.Mutex
	interests map[channel]*interest
}

type channel struct {
	kind pubsub.Kind
	name string
}

type interest struct {
	holders int
	cancel  func()
}

// NewChannels starts relaying to a broker that has no subscribers yet.
func NewChannels(upstream *link.Upstream, broker *pubsub.Broker) *Channels {
	c := &Channels{upstream: upstream, broker: broker, interests: map[channel]*interest{}}
	broker.OnTopic(c.Hold)
	return c
}

// Hold adds a reason to stay subscribed, or takes one away.
func (c *Channels) Hold(kind pubsub.Kind, name string, held bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ch := channel{kind, name}
	if c.interests[ch] == nil {
		c.interests[ch] = &interest{cancel: c.subscribe(ch)}
	}
	i := c.interests[ch]
	if held {
		i.holders++
	} else if i.holders--; i.holders == 0 {
		i.cancel()
		delete(c.interests, ch)
	}
}

func (c *Channels) subscribe(ch channel) (cancel func()) {
	return c.upstream.Everywhere(&question{
		ask: func(out engine.Reply, id int64) {
			frame.Begin(out, "subscribe", id, 2)
			out.Int(int64(ch.kind))
			out.BulkString(ch.name)
		},
		answer: func(f *frame.Frame) {
			message := &pubsub.Message{Kind: ch.kind, Channel: bytes.Clone(f.Text()), Payload: bytes.Clone(f.Text())}
			if ch.kind == pubsub.Pattern {
				message.Pattern = []byte(ch.name)
			}
			c.broker.Relay(ch.name, message)
		},
		fail: func(error) {}, // An upstream refuses only a kind that it does not know.
	})
}

// An Audience says which of a broker's messages go over a link.
type Audience uint8

// The audiences. Whoever links to a node of a cluster subscribes at each of the others too.
const (
	// AllMessages is for an edge of a node that is in no cluster.
	AllMessages Audience = iota
	// OwnMessages are those that were published on this node.
	OwnMessages
	// OwnButEvents leaves out keyspace events, which cluster clients expect to hear from each node alone.
	OwnButEvents
)

// A subscriber is an edge, as its upstream's broker sees it.
type subscriber struct {
	box      *outbox.Outbox
	id       int64
	overflow func()
	audience Audience
	lost     atomic.Bool // it may have missed a message
}

// Subscribe answers an edge's "subscribe". If the edge falls too far behind to
// be sent a message, or may have missed one, overflow is called, under locks, and must end the link for good.
func (h *Hub) Subscribe(broker *pubsub.Broker, audience Audience, kind pubsub.Kind, name string, box *outbox.Outbox, id int64, overflow func()) (stop func()) {
	s := &subscriber{box: box, id: id, overflow: overflow, audience: audience}
	h.subscribers.Store(s, nil)
	if audience == AllMessages {
		broker.Subscribe(kind, name, s)
	} else {
		broker.SubscribeHere(kind, name, s)
	}
	return func() {
		broker.Unsubscribe(kind, name, s)
		h.subscribers.Delete(s)
	}
}

// DropSubscribers ends the links of the edges that have subscribed, when this node may
// have missed messages. That is how they, and then their own subscribers, learn of it.
func (h *Hub) DropSubscribers() {
	for key := range h.subscribers.Range {
		s := key.(*subscriber)
		s.lost.Store(true)
		s.overflow()
	}
}

func (s *subscriber) Deliver(message *pubsub.Message, needs engine.Position) {
	if s.audience == OwnButEvents && (bytes.HasPrefix(message.Channel, []byte("__keyspace@")) || bytes.HasPrefix(message.Channel, []byte("__keyevent@"))) {
		return
	}
	if s.lost.Load() || s.box.Backlog() > outbox.MaxBacklogBytes {
		s.overflow()
		return
	}
	s.box.Write(needs, func(out engine.Reply) {
		frame.Begin(out, "more", s.id, 2)
		out.Bulk(message.Channel)
		out.Bulk(message.Payload)
	})
}
