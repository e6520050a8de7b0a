package engine

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/engine/number"
)

// A Client runs one user's commands, one at a time, on the caller's goroutine.
type Client struct {
	// Session is the host's, for the commands that it registers.
	Session any
	// OnRead, if set, hears of each key that a read-only command names, under its lock.
	OnRead func(k *Key)
	// OnCaught, if set, hears of each error that a script gets from a command and does not reply with.
	OnCaught func(message string)
	// OnDenied, if set, hears of each call that a script was not permitted.
	OnDenied func(*Denial)
	// NoTouch keeps the client's commands, but for TOUCH, from counting as use of their keys.
	NoTouch bool
	// Guard, if set, sees each command that a script calls, under its locks, and may refuse it.
	Guard func(tx *Tx, call Call) error
	// ScriptLimit, unless zero, stops the client's scripts sooner than script-timeout does.
	ScriptLimit time.Duration
	// Lengthy is set by a script or a command on one key that may have taken
	// long, and reset by whoever times commands.
	Lengthy bool
	// Sleeper, if set, stands for the client while it has a Waiter.
	Sleeper Sleeper
	// Detours leaves the reply to a command whose slot is not served now to the caller, who must ask Straying.
	Detours bool
	// Covers, unless nil, says which slots a write to the whole keyspace is meant for. It strays unless the node serves just those.
	Covers func(Slot) bool
	// ReadsMirrors lets the client read on a cluster's replica.
	ReadsMirrors bool

	stray   stray
	replay  *replay // nil until its first
	fences  []Fence // that its unsent replies must pass
	rights  atomic.Pointer[Rights]
	tx      Tx
	needs   Position
	tally   tally
	watch   watch
	blocked *Waiter    // made by the running command
	ready   []readyKey // written keys that other clients wait for
	dice    uint32     // for counting uses
	touched uint32     // keeps Prefetch's loads from being optimised away

	receipt   Tape // the reply of a write with a ticket
	lastReply string
}

// NewClient returns a client in space 0. Close it when done.
func (e *Engine) NewClient(session any) *Client {
	c := &Client{Session: session, dice: rand.Uint32()}
	c.tx = Tx{engine: e, client: c, space: &e.spaces[0], held: lockSet{shards: make([]uint64, len(e.spaces))}}
	c.tx.planner.tx, c.tx.handles.spares = &c.tx, &e.spareHandles
	return c
}

// Close ends the client's watches and publishes its figures.
func (c *Client) Close() {
	c.Unwatch()
	c.PublishFigures()
}

// Space returns the client's space.
func (c *Client) Space() *Space { return c.tx.space }

// Select changes the client's space.
func (c *Client) Select(index int) { c.tx.Select(index) }

// Needs returns the position that must be released before any reply so far is
// sent. It covers all that the client has read or written.
func (c *Client) Needs() Position { return c.needs }

// A Call is a resolved command.
type Call struct {
	Spec *Spec
	Args [][]byte
	// Ticket, unless nil, lets the command be sent again. It must not change once it is set.
	Ticket *Ticket

	whereabouts
}

func (e *Engine) locate(call *Call) {
	key := call.Args[call.Spec.LikelyKey]
	call.located, call.slot, call.hash = true, SlotOf(key), e.hash(key)
}

// Run runs a command as a transaction, and writes its reply or its error to
// out. If the command must wait for a key, Run writes nothing and returns a
// Waiter, which must be finished before the client runs anything else.
func (c *Client) Run(call *Call, out Reply) *Waiter {
	if call.Ticket != nil {
		return c.runTicketed(call, out)
	}
	if space := c.tx.space; space.tight(call) {
		if err := space.Accommodate(call); err != nil {
			out.Error(Message(err))
			return nil
		}
	}
	c.start(call)
	var err error
	if p := c.tx.engine.placement.Load(); p != nil {
		err = c.tx.enter(p, call.Spec.Flags)
	}
	if err == nil {
		err = c.tx.invoke(call.Spec, call.Args, out)
	}
	waiter := c.blocked
	if waiter != nil {
		c.blocked = nil
		waiter.enlist(&c.tx, call, out)
	} else if err != nil && !c.stray.set {
		out.Error(Message(err))
	}
	c.tx.end()
	c.serveReady()
	if call.Spec.Flags&DenyOOM != 0 {
		c.tx.space.repay()
	}
	return waiter
}

// start begins the transaction of one command, and takes its locks.
func (c *Client) start(call *Call) {
	tx, spec := &c.tx, call.Spec
	tx.begin()
	switch {
	case spec.oneKey, spec.allKeys && len(call.Args) == 2:
		tx.lockKeyOf(call)
	case spec.Flags&OwnLocks == 0:
		tx.newPlan().lasting(call)
		tx.lock()
		tx.prefetchPlanned()
	case call.located:
		tx.addHandleOf(call)
	}
}

// lockKeyOf locks a call's only key.
func (tx *Tx) lockKeyOf(call *Call) {
	if !call.located {
		tx.engine.locate(call)
	}
	tx.addHandleOf(call)
	tx.lockOnly(tx.space, call.slot)
}

// RunAll runs the commands of a MULTI as one transaction, and replies with an
// array of their replies, or with a null if a watched key has changed. It ends
// the client's watches.
func (c *Client) RunAll(calls []Call, out Reply) {
	if len(calls) > 0 && !c.reserve(calls[0].Ticket, out) {
		c.Unwatch()
		return
	}
	refusal := c.accommodateAll(calls)
	tx := &c.tx
	tx.begin()
	home := tx.space
	for i := range calls {
		if prepare := calls[i].Spec.Prepare; prepare != nil {
			if finish := prepare(tx, calls[i].Args); finish != nil {
				defer finish()
			}
		}
		tx.space = c.spaceAfter(&calls[i], tx.space)
	}
	tx.space = home
	plan := tx.newPlan()
	c.watch.plan(plan)
	var flags Flags
	for i := range calls {
		plan.lasting(&calls[i])
		flags |= calls[i].Spec.Flags
	}
	var w ticketed
	if len(calls) > 0 && calls[0].Ticket != nil {
		w = c.ticketed(&calls[0], calls[1:])
		plan.slot(home.index, w.slot, nil)
	}
	tx.lock()
	tx.prefetchPlanned()
	if err := w.enter(tx, flags); err != nil {
		if tx.end(); !c.stray.set {
			c.Unwatch()
			out.Error(Message(err))
		}
		return
	}
	if intact := c.watch.end(tx); w.Ticket == nil {
		tx.invokeAll(calls, intact, refusal, out)
	} else if reply := c.redeem(&w, out); reply != nil {
		tx.invokeAll(calls, intact, refusal, reply)
		c.stamp(&w, out)
	}
	grew := tx.advance.asked
	tx.end()
	if c.serveReady(); grew {
		tx.space.repay()
	}
}

const execAborted = "EXECABORT Transaction discarded because of: "

// invokeAll answers a MULTI under its locks. It runs if its watches are intact, and it has no refusal.
func (tx *Tx) invokeAll(calls []Call, intact bool, refusal error, out Reply) {
	switch {
	case refusal != nil:
		out.Error(execAborted + Message(refusal))
	case !intact:
		out.NullArray()
	default:
		tx.multi = true
		out.Array(len(calls))
		sent := 0
		for i := range calls {
			sent += calls[i].size()
			if err := tx.invokeQueued(&calls[i], sent, out); err != nil {
				out.Error(Message(err))
			}
		}
		tx.multi = false
	}
}

// spaceAfter returns the space in which a command of a MULTI will leave the client.
func (c *Client) spaceAfter(call *Call, space *Space) *Space {
	if call.Spec.Name == "select" {
		if index, ok := number.ParseInt(call.Args[1]); ok && index >= 0 && index < int64(len(c.tx.engine.spaces)) {
			return &c.tx.engine.spaces[index]
		}
	}
	return space
}

// Do runs body as a transaction that holds the locks that plan asks for.
func (c *Client) Do(plan func(*Plan), body func(*Tx) error) error {
	tx := &c.tx
	tx.begin()
	plan(tx.newPlan())
	tx.lock()
	tx.multi = true
	err := body(tx)
	tx.multi = false
	tx.end()
	c.serveReady()
	return err
}

// Command asks for all that a command needs, so that a Do can Invoke it.
func (p *Plan) Command(call *Call) { p.command(call.Spec, call.Args) }

// Invoke runs a command that a Do's plan or a script's Admit has covered. A
// failure is returned, not written to out.
func (tx *Tx) Invoke(call *Call, out Reply) error { return tx.invoke(call.Spec, call.Args, out) }
