// Package pubsub carries messages from publishers to subscribers, and has the
// commands for it that need no session.
package pubsub

import (
	"bytes"
	"slices"
	"sync"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/glob"
)

// A Kind is a way to subscribe. Each has names of its own.
type Kind uint8

// The kinds, as in SUBSCRIBE, PSUBSCRIBE and SSUBSCRIBE.
const (
	Channel Kind = iota
	Pattern
	Shard
	Kinds
)

// A Subscriber receives messages. It must be comparable.
type Subscriber interface {
	// Deliver runs under the broker's lock and the publisher's, so it must not
	// wait. The position must be released before anyone is told.
	Deliver(message *Message, position engine.Position)
}

// A Broker holds a node's subscriptions. It is safe for concurrent use, and its
// one lock gives all subscribers the messages in the same order.
type Broker struct {
	mu      sync.Mutex
	topics  [Kinds]map[string]*topic
	onTopic func(kind Kind, name string, subscribed bool)
}

// A topic is a channel or pattern that has subscribers.
type topic struct {
	kind        Kind
	name        []byte
	subscribers []subscription
	places      map[Subscriber]int // in subscribers, which are far quicker to go through
	relayed     int                // how many also get what is relayed
}

type subscription struct {
	Subscriber
	relayed bool
}

// manyReceivers repay encoding a message once for all.
const manyReceivers = 4

func (t *topic) deliver(message *Message, position engine.Position, relayed bool) {
	if len(t.subscribers) >= manyReceivers {
		message.encode()
	}
	for _, s := range t.subscribers {
		if s.relayed || !relayed {
			s.Deliver(message, position)
		}
	}
}

// NewBroker returns a broker without subscribers.
func NewBroker() *Broker {
	return &Broker{topics: [Kinds]map[string]*topic{{}, {}, {}}, onTopic: func(Kind, string, bool) {}}
}

// Subscribe adds a subscription, unless it exists.
func (b *Broker) Subscribe(kind Kind, name string, subscriber Subscriber) {
	b.subscribe(kind, name, subscriber, true)
}

func (b *Broker) subscribe(kind Kind, name string, subscriber Subscriber, relayed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	t := b.topics[kind][name]
	if t == nil {
		t = &topic{kind: kind, name: []byte(name), places: map[Subscriber]int{}}
		b.topics[kind][name] = t
	}
	place, found := t.places[subscriber]
	if !found {
		place, t.places[subscriber] = len(t.subscribers), len(t.subscribers)
		t.subscribers = append(t.subscribers, subscription{Subscriber: subscriber})
	}
	if relayed && !t.subscribers[place].relayed {
		if t.relayed++; t.relayed == 1 {
			b.onTopic(kind, name, true)
		}
	}
	t.subscribers[place].relayed = relayed
}

// Unsubscribe ends a subscription, if it exists. Nothing is delivered for it once this returns.
func (b *Broker) Unsubscribe(kind Kind, name string, subscriber Subscriber) {
	b.mu.Lock()
	defer b.mu.Unlock()
	t := b.topics[kind][name]
	if t == nil {
		return
	}
	place, found := t.places[subscriber]
	if !found {
		return
	}
	if t.subscribers[place].relayed {
		if t.relayed--; t.relayed == 0 {
			b.onTopic(kind, name, false)
		}
	}
	last := len(t.subscribers) - 1
	t.subscribers[place], t.places[t.subscribers[last].Subscriber] = t.subscribers[last], place
	t.subscribers = slices.Delete(t.subscribers, last, last+1)
	if delete(t.places, subscriber); last == 0 {
		delete(b.topics[kind], name)
	}
}

// Count returns how many channels or patterns of a kind have subscribers.
func (b *Broker) Count(kind Kind) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.topics[kind])
}

// Publish delivers a message now, on a channel of the kind Channel or Shard.
func (b *Broker) Publish(kind Kind, channel, payload []byte, position engine.Position) {
	if p := b.address(kind, channel, payload); p.receivers > 0 {
		p.deliver(position)
	}
}

// A parcel is a copy of a message, with the topics that it goes to.
type parcel struct {
	broker           *Broker
	topics           []*topic
	receivers        int
	channel, payload []byte
}

func (b *Broker) address(kind Kind, channel, payload []byte) parcel {
	p := parcel{broker: b}
	add := func(t *topic) { p.topics, p.receivers = append(p.topics, t), p.receivers+len(t.subscribers) }
	b.mu.Lock()
	if t := b.topics[kind][string(channel)]; t != nil {
		add(t)
	}
	if kind == Channel {
		for _, t := range b.topics[Pattern] {
			if glob.Match(t.name, channel) {
				add(t)
			}
		}
	}
	b.mu.Unlock()
	if p.receivers > 0 {
		p.channel, p.payload = bytes.Clone(channel), bytes.Clone(payload)
	}
	return p
}

func (p parcel) size() int {
	const pointerBytes = 8
	return len(p.channel) + len(p.payload) + pointerBytes*cap(p.topics)
}

func (p parcel) deliver(position engine.Position) {
	p.broker.mu.Lock()
	defer p.broker.mu.Unlock()
	for _, t := range p.topics {
		message := &Message{Kind: t.kind, Channel: p.channel, Payload: p.payload}
		if t.kind == Pattern {
			message.Pattern = t.name
		}
		t.deliver(message, position, false)
	}
}
