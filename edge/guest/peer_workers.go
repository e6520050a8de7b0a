package guest

import (
	"sync"

	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
)

// A worker does one part of an edge's requests, in order, and apart from the
// others. So a long script, or a wait for the disk, delays only what needs it.
type worker[T any] struct {
	peer *peer
	// advance takes from jobs what it can do without waiting for another node or for room.
	advance func()
	jobs    queue[T] // belongs to advance, but for its spares

	// The lock of the peer's crew guards these.
	inbox            []T
	stirred, running bool
}

// A crew is a peer's workers.
type crew struct {
	mu      sync.Mutex
	ready   []func() // the runs of those that are stirred, and not running
	closed  bool
	running sync.WaitGroup
}

// give queues a job. The peer's next Advance starts it.
func (w *worker[T]) give(job T) {
	c := &w.peer.crew
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.inbox == nil {
		w.inbox = w.jobs.borrow()
	}
	w.inbox = append(w.inbox, job)
	w.stirLocked()
}

// stir has the peer's next Advance call advance.
func (w *worker[T]) stir() {
	w.peer.crew.mu.Lock()
	defer w.peer.crew.mu.Unlock()
	w.stirLocked()
}

func (w *worker[T]) stirLocked() {
	if c := &w.peer.crew; !w.stirred && !w.running {
		c.ready = append(c.ready, w.run)
	}
	w.stirred = true
}

func (w *worker[T]) run() {
	c := &w.peer.crew
	defer c.running.Done()
	c.mu.Lock()
	for w.running = true; w.stirred && !c.closed; c.mu.Lock() {
		w.stirred = false
		if w.jobs.len() == 0 {
			w.jobs.items, w.inbox = w.inbox, w.jobs.items
		} else {
			for _, job := range w.inbox {
				w.jobs.push(job)
			}
			clear(w.inbox)
			w.inbox = w.jobs.emptied(w.inbox)
		}
		c.mu.Unlock()
		w.advance()
	}
	w.running = false
	c.mu.Unlock()
}

// cramped reports whether the outbox is crowded. If so, the worker is stirred when it no longer is.
func (w *worker[T]) cramped() bool {
	return w.peer.box.Crowded(func() {
		w.stir()
		w.peer.Wake()
	})
}

// start runs the workers that are ready.
func (c *crew) start(spawn func(func())) {
	c.mu.Lock()
	ready := c.ready
	c.ready = nil
	c.mu.Unlock()
	c.running.Add(len(ready))
	for _, run := range ready {
		spawn(run)
	}
}

// close returns once no worker runs, or will again.
func (c *crew) close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.running.Wait()
}

// fetchers is the engine's number of locks in a space, so a key waits only for those under the same lock.
const fetchers = 64

// A fetcher answers the fetches for a run of slots. Few bytes can ask for many large keys, so they wait for room.
type fetcher struct{ worker[fetch] }

// A fetch is a "fetch", which a middle edge tries again once it has asked its own upstream, or a "forget".
type fetch struct {
	name          link.Name
	again, forget bool
}

func (p *peer) fetch(job fetch) {
	place := &p.fetchers[job.name.Slot()/(engine.Slots/fetchers)]
	if *place == nil {
		f := &fetcher{}
		f.peer, f.advance, f.jobs.spares, *place = p, f.answer, &p.node.spareFetches, f
	}
	(*place).give(job)
}

func (f *fetcher) answer() {
	p := f.peer
	for ; f.jobs.len() > 0 && !f.cramped(); f.jobs.pop() {
		switch job := *f.jobs.head(); {
		case job.forget:
			p.downlink.Forget(job.name)
		case !p.downlink.Fetch(job.name, job.again):
			p.node.Upstream.Fetch(job.name, func() {
				f.give(fetch{name: job.name, again: true})
				p.Wake()
			})
		}
	}
}
