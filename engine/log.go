package engine

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
)

// A Position numbers a transaction in the log, from 1.
type Position uint64

// noHold is the release point while nothing holds it back.
const noHold Position = math.MaxUint64

// A Batch is the effects of one transaction.
type Batch struct {
	Position Position
	Effects  Effects // valid only during Committed
	By       *Client
}

// A Consumer receives every batch, in order.
type Consumer interface {
	// Committed runs under the log's lock and the writer's, so it must not wait.
	Committed(batch Batch)
}

// The Log orders an engine's changes and gates what depends on them. It keeps
// no records itself, and without a consumer none are made.
type Log struct {
	engine    *Engine
	recording atomic.Bool
	released  atomic.Uint64
	stalled   atomic.Uint64 // the least that a stalled hold has released
	lost      atomic.Pointer[loss]

	subscribing sync.Mutex // serialises changes to the set of consumers

	mu        sync.Mutex
	last      Position
	consumers []Consumer
	holds     []*Hold
	advanced  chan struct{} // closed when the release point moves, if anyone waits
}

// Subscribe adds a consumer, and returns the position after which it gets
// every batch. It waits for running transactions, so call it outside any.
func (l *Log) Subscribe(consumer Consumer) Position {
	l.subscribing.Lock()
	defer l.subscribing.Unlock()
	if !l.recording.Swap(true) {
		for i := range l.engine.spaces {
			for j := range shardCount {
				l.engine.spaces[i].shards[j].awaitHolder()
			}
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.consumers = append(l.consumers, consumer)
	return l.last
}

// awaitHolder returns once the transaction that holds the lock now has ended.
func (s *shard) awaitHolder() {
	s.mu.Lock()
	defer s.mu.Unlock()
}

// Unsubscribe removes a consumer. It gets no batch once this returns.
func (l *Log) Unsubscribe(consumer Consumer) {
	l.subscribing.Lock()
	defer l.subscribing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.consumers = slices.DeleteFunc(l.consumers, func(c Consumer) bool { return c == consumer })
	l.recording.Store(len(l.consumers) > 0)
}

// Last returns the position of the latest batch.
func (l *Log) Last() Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last
}

// Between runs do between two batches, with the position of the first. It has
// the lock under which Committed runs, so it must not wait.
func (l *Log) Between(do func(last Position)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do(l.last)
}

func (l *Log) append(effects Effects, by *Client) Position {
	l.mu.Lock()
	l.last++
	position := l.last
	for _, consumer := range l.consumers {
		consumer.Committed(Batch{Position: position, Effects: effects, By: by})
	}
	l.mu.Unlock()
	return position
}

// A Hold keeps later positions unreleased until its owner, a consumer, has
// made them safe: on disk, or on a replica.
type Hold struct {
	log     *Log
	safe    Position
	stalled bool
}

// Hold starts holding back the positions after the latest.
func (l *Log) Hold() *Hold {
	l.mu.Lock()
	defer l.mu.Unlock()
	hold := &Hold{log: l, safe: l.last}
	l.holds = append(l.holds, hold)
	l.moveReleasePoint()
	return hold
}

// Release lets go of the positions up to and including safe.
func (h *Hold) Release(safe Position) {
	h.log.mu.Lock()
	defer h.log.mu.Unlock()
	h.safe = max(h.safe, safe)
	h.log.moveReleasePoint()
}

// Stall says whether the hold is stuck. While it is, Await fails for what it holds, and does not wait.
func (h *Hold) Stall(stalled bool) {
	h.log.mu.Lock()
	defer h.log.mu.Unlock()
	if h.stalled != stalled {
		h.stalled = stalled
		h.log.moveReleasePoint()
	}
}

func (l *Log) stalls(position Position) bool { return uint64(position) > l.stalled.Load() }

// AwaitOthers is Await as it would be without this hold.
func (h *Hold) AwaitOthers(ctx context.Context, position Position) error {
	return h.log.await(ctx, position, func() bool {
		return !slices.ContainsFunc(h.log.holds, func(other *Hold) bool { return other != h && other.safe < position })
	}, func() bool { return false })
}

// Drop ends the hold.
func (h *Hold) Drop() {
	h.log.mu.Lock()
	defer h.log.mu.Unlock()
	h.log.holds = slices.DeleteFunc(h.log.holds, func(other *Hold) bool { return other == h })
	h.log.moveReleasePoint()
}

func (l *Log) moveReleasePoint() {
	point, stalled := noHold, noHold
	for _, hold := range l.holds {
		if point = min(point, hold.safe); hold.stalled {
			stalled = min(stalled, hold.safe)
		}
	}
	l.released.Store(uint64(point))
	l.stalled.Store(uint64(stalled))
	if l.advanced != nil {
		close(l.advanced)
		l.advanced = nil
	}
}

// Released reports whether what depends on a position may be sent.
func (l *Log) Released(position Position) bool {
	return uint64(position) <= l.released.Load() && !l.Lost(position)
}

// ReleasePoint returns a position up to which all is released, or lost.
func (l *Log) ReleasePoint() Position { return Position(l.released.Load()) }

// Await is the reply gate: it returns once a position is released. Call it
// outside any transaction, before sending a reply or a push. It returns
// ErrUnknown if the position may never be.
func (l *Log) Await(ctx context.Context, position Position) error {
	if l.Released(position) {
		return nil
	}
	return l.await(ctx, position, func() bool { return l.Released(position) }, func() bool { return l.stalls(position) })
}

// await calls its conditions under the log's lock.
func (l *Log) await(ctx context.Context, position Position, reached, hopeless func() bool) error {
	for {
		l.mu.Lock()
		if l.advanced == nil {
			l.advanced = make(chan struct{})
		}
		advanced, done, failed := l.advanced, reached(), hopeless()
		l.mu.Unlock()
		switch {
		case l.Lost(position) || failed && !done:
			return ErrUnknown
		case done:
			return nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
