package client

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
)

// retryPause separates attempts to start a feed again at a node that cannot serve it.
const retryPause = 250 * time.Millisecond

// passes reports whether an error ends a feed only for now.
func passes(err error) bool {
	code := command.Code(err)
	return !errors.Is(err, ErrClosed) && (code == "STALE" || code == "TRYAGAIN" || code == "UNKNOWN")
}

// feed keeps a feed going, and starts it again after each error that passes. It
// gives visit the events, and the errors but for the reader's own lag, until
// that returns false or an error is final. The end of ctx is no error.
func (c *conn) feed(ctx context.Context, start func(*request, engine.Reply), visit func([]event, error) bool) {
	for {
		r := newRequest(1, true)
		err := c.ask(ctx, r, func(out engine.Reply) { start(r, out) })
		for err == nil {
			var events []event
			if events, err = c.next(ctx, r); len(events) > 0 && !visit(events, nil) || ctx.Err() != nil {
				c.cancel(r)
				return
			}
		}
		if errors.Is(err, errBehind) {
			continue
		}
		if ctx.Err() != nil || !visit(nil, err) || !passes(err) || !pause(ctx) {
			return
		}
	}
}

// pause waits before the next attempt, and reports whether there should be one.
func pause(ctx context.Context) bool {
	select {
	case <-time.After(retryPause):
		return true
	case <-ctx.Done():
		return false
	}
}

// An Entry is one of a stream's.
type Entry struct {
	ID string
	// Fields has each name followed by its value.
	Fields []string
	// Gap says that entries before this one were trimmed away unseen, and Reset
	// that the stream was re-created or rolled back, so its IDs may have gone down.
	Gap, Reset bool
}

// Follow yields a stream's entries after an ID, in order and once each, until
// ctx ends. "0" is the start, and "$" the present end. It resumes by itself
// after a lost connection, so an error that it yields is its last.
func (c *Client) Follow(ctx context.Context, key, after string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		cursor := []string{after}
		var upcoming Entry
		c.shared.feed(ctx, func(r *request, out engine.Reply) {
			frame.Begin(out, "follow", r.first, 1+len(cursor))
			out.BulkString(key)
			for _, part := range cursor {
				out.BulkString(part)
			}
		}, func(events []event, err error) bool {
			if err != nil {
				return passes(err) || yield(Entry{}, err)
			}
			for _, ev := range events {
				switch {
				case ev.name == gap:
					upcoming.Gap, upcoming.Reset = true, upcoming.Reset || len(ev.more) > 0
				case len(ev.more) < 2:
				case ev.name == answered: // It says where $ is.
					cursor = []string{ev.more[0].String(), ev.more[1].String()}
				case ev.name == entry:
					upcoming.ID = ev.value.String()
					upcoming.Fields, _ = ev.more[0].Texts()
					if ctx.Err() != nil || !yield(upcoming, nil) {
						return false
					}
					cursor, upcoming = []string{upcoming.ID, ev.more[1].String()}, Entry{}
				}
			}
			return true
		})
	}
}

// Watch yields a read command's reply, now and whenever it changes, until ctx
// ends. A slow reader gets only the latest. While the node cannot be reached, or
// cannot vouch for the reply, Watch yields one error and then carries on.
func (c *Client) Watch(ctx context.Context, args ...any) iter.Seq[command.Value] {
	return func(yield func(command.Value) bool) {
		words, err := new(command.Words).Add(args)
		if err != nil {
			yield(command.Fail(err))
			return
		}
		failing := false
		c.shared.feed(ctx, func(r *request, out engine.Reply) {
			frame.Begin(out, "watch", r.first, 1)
			frame.Texts(out, words)
		}, func(events []event, err error) bool {
			if err != nil {
				told := failing && passes(err)
				failing = true
				return told || yield(command.Fail(err))
			}
			if latest := events[len(events)-1]; latest.name == result {
				failing = false
				return yield(latest.value)
			}
			return true
		})
	}
}
