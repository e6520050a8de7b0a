package engine

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"
)

var errBlocked = errors.New("engine: the command waits for a key")

// A Wait says what a blocking command waits for.
type Wait struct {
	// Keys are among the command's own.
	Keys [][]byte
	// For is the type that a key must have for the command to be tried again.
	For Type
	// OrGone also tries it again when a key is deleted or gets another type.
	OrGone bool
	// Timeout is zero to wait for ever.
	Timeout time.Duration
	// Retry, if not nil, replaces the command's arguments when it is tried
	// again: XREAD turns $ into an ID.
	Retry [][]byte
	// Otherwise, if not nil, writes the reply at the timeout, in place of NullArray.
	Otherwise func(out Reply)
	// Until, if not nil, is started by whoever waits. It may bring the timeout forward by calling done, on any goroutine, until stop.
	Until func(done func()) (stop func())
}

func (w *Wait) timeOut(out Reply) {
	if w.Otherwise != nil {
		w.Otherwise(out)
	} else {
		out.NullArray()
	}
}

// MayBlock reports whether the command may wait. It may not in a MULTI or a script.
func (tx *Tx) MayBlock() bool { return !tx.multi && !tx.scope.active && !tx.replaying }

// Retrying reports whether the command has blocked and is being tried again.
func (tx *Tx) Retrying() bool { return tx.serving != nil }

// Block ends a handler that has found nothing to reply with: the handler
// returns its result. The command is tried again after each write to one of
// the keys, first come first served. Where it may not wait, it times out at once.
func (tx *Tx) Block(wait Wait, out Reply) error {
	switch {
	case !tx.MayBlock():
		wait.timeOut(out)
		return nil
	case tx.serving == nil:
		tx.client.blocked = &Waiter{wait: wait}
	}
	return errBlocked
}

// A Sleeper is a client that waits for a key, as the writer of the key sees it.
// Its methods run on the writer's goroutine, and must not wait.
type Sleeper interface {
	// Gone reports whether the client has hung up, and so must not be served.
	Gone() bool
	// Wake says that the client has been served.
	Wake()
}

// A Waiter is a command that waits for a key. The client that writes the key
// runs it, so no one else has to be scheduled before the element is handed over.
type Waiter struct {
	wait    Wait
	call    Call
	client  *Client
	onRead  func(*Key) // the client's, when it began to wait
	space   *Space
	arrival int64

	readsMirrors bool

	mu       sync.Mutex // taken before any shard's lock; whoever sets finished has claimed the waiter
	finished bool
	missed   bool // a key became ready while its slot was paused
	reply    Tape
	needs    Position

	// Most commands and their replies fit here, and need no allocations of their own.
	views [5][]byte
	cells [3]cell
	text  [128]byte
}

// enlist queues the waiter on its keys, before the locks under which it found nothing are released.
func (w *Waiter) enlist(tx *Tx, call *Call, out Reply) {
	args := call.Args
	if w.wait.Retry != nil {
		args, w.wait.Retry = w.wait.Retry, nil
	}
	clones := append(append(w.views[:0], args...), w.wait.Keys...)
	rest := cloneInto(w.text[:0], clones)
	w.call, w.wait.Keys = Call{Spec: call.Spec, Args: clones[:len(args):len(args)]}, clones[len(args):]
	w.client, w.space, w.reply = tx.client, tx.space, Tape{Version: out.Protocol(), cells: w.cells[:0], text: rest}
	w.onRead = tx.client.OnRead
	w.arrival, w.readsMirrors = tx.engine.arrivals.Add(1), tx.client.ReadsMirrors
	for _, key := range w.wait.Keys {
		shard := w.shardOf(key)
		if shard.waiters == nil {
			shard.waiters = map[string][]*Waiter{}
		}
		if queue := shard.waiters[string(key)]; len(queue) == 0 || queue[len(queue)-1] != w {
			w.countKey(queue, +1)
			shard.waiters[string(key)] = append(queue, w)
		}
	}
}

// CloneArgs copies arguments that must outlive their command.
func CloneArgs(args [][]byte) [][]byte {
	clones := append(make([][]byte, 0, len(args)), args...)
	cloneInto([]byte{}, clones)
	return clones
}

// cloneInto replaces views with copies, which it makes in room if they fit. It returns the room that is left.
func cloneInto(room []byte, views [][]byte) []byte {
	size := 0
	for _, view := range views {
		size += len(view)
	}
	room = slices.Grow(room, size)
	for i, view := range views {
		room = append(room, view...)
		views[i], room = slices.Clip(room), room[len(room):]
	}
	return room
}

func (w *Waiter) shardOf(key []byte) *shard { return &w.space.shards[SlotOf(key).shard()] }

// withdraw takes the waiter off its queues. It holds one lock at a time.
func (w *Waiter) withdraw() {
	for _, key := range w.wait.Keys {
		shard := w.shardOf(key)
		shard.mu.Lock()
		queue := shard.waiters[string(key)]
		i, found := searchQueue(queue, w.arrival)
		switch {
		case !found:
		case len(queue) == 1:
			delete(shard.waiters, string(key))
		case i == 0:
			queue[0], shard.waiters[string(key)] = nil, queue[1:]
		default:
			shard.waiters[string(key)] = slices.Delete(queue, i, i+1)
		}
		if found {
			w.countKey(shard.waiters[string(key)], -1)
		}
		shard.mu.Unlock()
	}
}

// countKey keeps the figures of AwaitedKeys as the waiter joins or leaves the others on a key.
func (w *Waiter) countKey(others []*Waiter, sign int64) {
	e := w.client.tx.engine
	if len(others) == 0 {
		e.awaited.Add(sign)
	}
	if w.wait.OrGone && !slices.ContainsFunc(others, func(other *Waiter) bool { return other.wait.OrGone }) {
		e.awaitedOrGone.Add(sign)
	}
}

// AwaitedKeys returns how many keys clients wait for, and how many of those would also wake one by going.
func (e *Engine) AwaitedKeys() (all, orGone int64) { return e.awaited.Load(), e.awaitedOrGone.Load() }

func searchQueue(queue []*Waiter, arrival int64) (int, bool) {
	return slices.BinarySearchFunc(queue, arrival, func(w *Waiter, arrival int64) int { return cmp.Compare(w.arrival, arrival) })
}

// Timeout returns how long the command may wait, or zero for ever.
func (w *Waiter) Timeout() time.Duration { return w.wait.Timeout }

// Until returns that of its Wait.
func (w *Waiter) Until() func(done func()) (stop func()) { return w.wait.Until }

// TimeOut writes the reply of a command that has not been served.
func (w *Waiter) TimeOut(out Reply) { w.wait.timeOut(out) }

// Served reports whether the command has run. If it is running, Served waits,
// so that its reply is not overtaken by the pushes that its own writes cause.
func (w *Waiter) Served() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.finished
}

// Resume tries the command again if it was passed over while its slot was paused. Call it on the client's own goroutine.
func (w *Waiter) Resume() {
	w.mu.Lock()
	missed := w.missed
	w.mu.Unlock()
	if missed {
		for _, key := range w.wait.Keys {
			w.client.noteReady(w.space, key)
		}
		w.client.serveReady()
	}
}

// Finish ends the wait, on the client's own goroutine. If the command has run,
// Finish writes its reply and returns true. Otherwise it never will, and the
// caller replies: with TimeOut, or an error.
func (w *Waiter) Finish(out Reply) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.finished {
		w.finished = true
		w.withdraw()
		return false
	}
	w.client.needs = max(w.client.needs, w.needs)
	w.reply.Play(out)
	return true
}

type readyKey struct {
	space *Space
	name  []byte
}

func (c *Client) noteReady(space *Space, key []byte) {
	// A served command often writes the key that woke it. Once more is enough.
	if last := len(c.ready) - 1; last < 0 || c.ready[last].space != space || !bytes.Equal(c.ready[last].name, key) {
		c.ready = append(c.ready, readyKey{space, bytes.Clone(key)})
	}
}

func (c *Client) serveReady() {
	for len(c.ready) > 0 {
		key := c.ready[0]
		if c.ready[0] = (readyKey{}); len(c.ready) == 1 {
			c.ready = c.ready[:0]
		} else {
			c.ready = c.ready[1:]
		}
		newest := c.tx.engine.arrivals.Load()
		for w := c.nextWaiter(key, 0); w != nil && w.arrival <= newest; w = c.nextWaiter(key, w.arrival+1) {
			c.serve(w)
		}
	}
}

// nextWaiter returns the first waiter, from an arrival on, that the key's present state concerns.
func (c *Client) nextWaiter(key readyKey, from int64) *Waiter {
	slot := SlotOf(key.name)
	shard := &key.space.shards[slot.shard()]
	shard.mu.Lock()
	defer shard.mu.Unlock()
	present := TypeNone
	if e := shard.store.lookup(slot, key.name); e != nil {
		present = e.valueType()
	}
	queue := shard.waiters[string(key.name)]
	first, _ := searchQueue(queue, from)
	for _, w := range queue[first:] {
		if w.wait.For == present || w.wait.OrGone {
			return w
		}
	}
	return nil
}

func (c *Client) serve(w *Waiter) {
	w.mu.Lock()
	defer w.mu.Unlock()
	sleeper := w.client.Sleeper
	if w.finished || sleeper != nil && sleeper.Gone() {
		return
	}
	own := c.tx.space
	c.tx.space, c.tx.serving = w.space, w
	c.start(&w.call)
	err := errBlocked
	if w.missed = !w.mayRun(); !w.missed {
		err = c.tx.invoke(w.call.Spec, w.call.Args, &w.reply)
	}
	c.tx.end()
	c.tx.space, c.tx.serving = own, nil
	if errors.Is(err, errBlocked) {
		return
	}
	if err != nil {
		w.reply.Error(Message(err))
		w.call.Spec.AddFigures(CommandFigures{Failed: 1}) // The call was counted when it blocked.
	}
	w.finished, w.needs = true, c.needs
	w.withdraw()
	if sleeper != nil {
		sleeper.Wake()
	}
}
