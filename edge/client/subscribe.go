package client

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brinkcache/brink/engine"
)

// ErrMissed says that a subscription was interrupted, so messages may have been lost. It carries on.
var ErrMissed = errors.New("messages may have been missed")

// A Message is one that was published.
type Message struct {
	// Pattern is the one that matched, after PSubscribe.
	Pattern, Channel, Payload string
}

// A Subscription has a socket of its own. One goroutine reads it, and any may Close it.
type Subscription struct {
	client *Client
	conn   *conn
	words  [][]byte
	feed   *request
	unread []event
	err    error // what follows them
}

// Subscribe returns once the node has the subscription, so no later message is missed unannounced.
func (c *Client) Subscribe(ctx context.Context, channels ...string) (*Subscription, error) {
	return c.subscribe(ctx, "subscribe", channels)
}

// PSubscribe is Subscribe for patterns.
func (c *Client) PSubscribe(ctx context.Context, patterns ...string) (*Subscription, error) {
	return c.subscribe(ctx, "psubscribe", patterns)
}

func (c *Client) subscribe(ctx context.Context, name string, names []string) (s *Subscription, err error) {
	s = &Subscription{client: c}
	for _, word := range slices.Concat([]string{name}, names) {
		s.words = append(s.words, []byte(word))
	}
	if s.conn, err = c.open(0); err != nil {
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Subscription) start(ctx context.Context) error {
	feed := newRequest(0, true)
	if err := s.conn.ask(ctx, feed, func(engine.Reply) { s.conn.requests[pushID] = feed }); err != nil {
		return err
	}
	if err := s.conn.run(ctx, [][][]byte{s.words}, false)[0].Err(); err != nil {
		return err
	}
	s.feed = feed
	return nil
}

// Next waits for a message. After a lost session, or if the reader has fallen
// too far behind, it subscribes again and then returns an error that is ErrMissed.
func (s *Subscription) Next(ctx context.Context) (Message, error) {
	for {
		for len(s.unread) > 0 {
			parts, _ := s.unread[0].value.Texts()
			switch s.unread = s.unread[1:]; {
			case len(parts) == 3 && parts[0] == "message":
				return Message{Channel: parts[1], Payload: parts[2]}, nil
			case len(parts) == 4 && parts[0] == "pmessage":
				return Message{Pattern: parts[1], Channel: parts[2], Payload: parts[3]}, nil
			}
		}
		if s.err != nil {
			return Message{}, s.restart(ctx)
		}
		var err error
		if s.unread, err = s.conn.next(ctx, s.feed); errors.Is(err, errBehind) || errors.Is(err, errLost) {
			s.err = err
		} else if err != nil {
			return Message{}, err
		}
	}
}

func (s *Subscription) restart(ctx context.Context) error {
	for {
		err := s.start(ctx)
		if err == nil {
			err, s.err = fmt.Errorf("%w: %w", ErrMissed, s.err), nil
			return err
		}
		if !passes(err) || !pause(ctx) {
			return err
		}
	}
}

// Close ends the subscription.
func (s *Subscription) Close() { s.client.drop(s.conn) }
