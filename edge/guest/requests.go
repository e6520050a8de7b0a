package guest

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/spare"
)

// A request is a "call" or, with start, anything else that takes its turn.
type request struct {
	id    int64
	start func() error
}

// requests are those of a client that have yet to start. A client borrows them from its node while it has any.
type requests struct {
	all      []request
	calls    []engine.Call // one for each request, in a row for Prefetch
	words    [][]byte      // of the calls
	messages [][]byte      // that those are views of
	next     int
	warm     int // the calls before this have been prefetched
	bytes    int // of the messages that they came in
}

func (q *requests) len() int {
	if q == nil {
		return 0
	}
	return len(q.all) - q.next
}

func (q *requests) waiting() []request { return q.all[q.next:] }

// keep holds a message for the requests that it has added to so many. One
// that added none, such as a ping, must not pile up behind a call that waits.
func (q *requests) keep(message []byte, before int) {
	if len(q.all) == before {
		spare.Give(message)
		return
	}
	q.messages, q.bytes = append(q.messages, message), q.bytes+len(message)
}

// compact forgets the requests that have started, once they are most. Only
// a client that never lets its queue run dry needs that.
func (q *requests) compact() {
	if q.next > q.len() {
		*q = requests{all: append([]request(nil), q.waiting()...), calls: append([]engine.Call(nil), q.calls[q.next:]...), bytes: q.bytes}
	}
}

// reset empties the requests, and reports whether they are small enough to keep.
func (q *requests) reset() bool {
	clear(q.all)
	clear(q.calls)
	clear(q.words)
	for i, message := range q.messages {
		spare.Give(message)
		q.messages[i] = nil
	}
	*q = requests{all: q.all[:0], calls: q.calls[:0], words: q.words[:0], messages: q.messages[:0]}
	return cap(q.all) <= 4*maxQueued && cap(q.words) <= 16*maxQueued
}
