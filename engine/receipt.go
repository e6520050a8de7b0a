package engine

import (
	"math"
	"strings"
	"time"
)

// A Ticket is the identity of a write: it lets a command, a script or a MULTI
// be sent again without a second effect. The owner keeps the reply as a
// receipt, in the slot of the first key and in the write's own batch, and
// answers a repeat from there. Receipts belong to the user who runs the write.
// They are no keys, so nothing lists, evicts, swaps or flushes them.
//
// # What a sender does
//
// It picks a random Session and numbers its writes from 1. One session should
// serve a whole edge, because each costs memory in every shard that it writes.
//
//   - Put the ticket in [Call.Ticket]: for a MULTI, that of EXEC or, for
//     [Client.RunAll], of the first command. Nodes in between pass it on unchanged.
//   - Take the Mark from the owner's [Engine.Mark], a recent one, before the first
//     send. Any other owner's, or none, is safe but turns resends into UNKNOWN.
//   - To send again, set Resend. Only Floor may change besides: the user, space,
//     protocol, Mark and commands stay. Give up within half of [SessionRetention].
//   - Keep Floor at the lowest Sequence that still waits for a reply, so that
//     receipts are freed. A command that may wait for a key would hold it down,
//     so give that no ticket, and never send it again.
//   - A write that names no key belongs to the slot of Session, and only its owner runs it.
//   - If the connection that held a transaction's WATCH is gone, call
//     [Client.BreakWatch] before the resend's EXEC: only a receipt can say that it failed.
//
// A repeat gets the first reply. A resend that finds no receipt runs if the
// owner can have lost none since the Mark. Otherwise the reply is an UNKNOWN
// error, as it is below the floor and when the first reply was too large to
// keep. An error that turns a resend away, such as NOPERM, BUSY or MOVED, says
// nothing about earlier sends. Commands that are Local or NoMulti ignore a ticket.
//
// # What a cluster does
//
// Receipts are effects, so replicas and the disk follow them like keys.
//
//   - [Engine.NewCopy] includes those of its slots, with the slots' history, and
//     [Client.Replay] restores them. The target's marks count from then on.
//   - [Client.ForgetReceipts] drops them, once slots have moved away and before they are loaded again.
//   - [Client.MayHaveLostWritesIn] follows an asynchronous or forced failover.
//
// Only a node that accepts writes may call the last two, because they are logged.
type Ticket struct {
	Session string
	// Sequence numbers the write. The session sends nothing below Floor again.
	Sequence, Floor uint64
	Mark            Mark
	Resend          bool
	// Digest, unless zero, makes Session an idempotency key that a client has
	// chosen, and stands for its request. An owner refuses the key with another Digest.
	// It needs no Floor, Mark or Resend, and holds for KeyRetention while the owner keeps its data.
	Digest uint64
}

const (
	// SessionRetention is how long a shard remembers a session that no longer writes to it.
	SessionRetention = 2 * time.Minute
	// KeyRetention is how long an idempotency key holds. Retries come within minutes.
	KeyRetention = time.Hour
)

// ErrKeyReused refuses an idempotency key that was used for another request.
const ErrKeyReused Error = "ERR this Idempotency-Key was already used for a different request"

const (
	errReceiptLost Error = "UNKNOWN the command may or may not have been applied: its owner may have lost the record of it"
	errReplyLost   Error = "UNKNOWN the command has already been started, and its reply was not kept"
	errNoRoom      Error = "TRYAGAIN the command was not run, because this node has no room for another receipt"
)

// BreakWatch makes the client's next RunAll fail as if a watched key had changed, unless a receipt answers it.
func (c *Client) BreakWatch() { c.watch.broken.Store(true) }

// A ticketed write is one that is running under a Ticket.
type ticketed struct {
	*Ticket
	payer   payer
	space   *Space
	slot    Slot
	keyless bool
	changes int64 // the client's count before the write
}

func (w *ticketed) shard() *shard { return &w.space.shards[w.slot.shard()] }

func (c *Client) payFor(t *Ticket) ticketed {
	who := c.Rights().Who()
	return ticketed{Ticket: t, space: c.tx.space, payer: payer{user: who.User, rules: who.Rules, session: t.Session, chosen: t.Digest != 0}}
}

// reserve ties an idempotency key to its request, in the key's own slot, because
// another request's receipts may be anywhere. If that fails, it answers the write.
func (c *Client) reserve(t *Ticket, out Reply) bool {
	if t == nil || t.Digest == 0 {
		return true
	}
	tx, w := &c.tx, c.payFor(t)
	w.slot = SlotOf([]byte(t.Session))
	tx.begin()
	tx.lockOnly(w.space, w.slot)
	defer tx.end()
	switch a := w.shard().ledger.open(tx, w.payer); {
	case a != nil && a.digest != t.Digest:
		out.Error(string(ErrKeyReused))
		return false
	case a == nil && tx.engine.receipts.taken(w.payer) > tx.engine.receiptLimit():
		out.Error(string(errNoRoom))
		return false
	case a == nil:
		expires := tx.NowMilli() + KeyRetention.Milliseconds()
		tx.file(w.space, w.payer, &filing{receipt: receipt{sequence: math.MaxInt64, slot: w.slot}, digest: t.Digest, expires: expires})
	}
	return true
}

// ticketed says where the receipt of a command, and of any that follow it in a MULTI, is kept.
func (c *Client) ticketed(first *Call, rest []Call) ticketed {
	w := c.payFor(first.Ticket)
	w.slot, w.keyless = c.tx.firstSlot(first)
	for i := 0; w.keyless && i < len(rest); i++ {
		w.slot, w.keyless = c.tx.firstSlot(&rest[i])
	}
	if w.keyless {
		w.slot = SlotOf([]byte(w.Session))
	}
	return w
}

func (tx *Tx) firstSlot(call *Call) (slot Slot, keyless bool) {
	if call.Spec.oneKey {
		if !call.located {
			tx.engine.locate(call)
		}
		return call.slot, false
	}
	tx.positions = call.Spec.KeyPositions(tx.positions[:0], call.Args)
	for _, at := range tx.positions {
		if key := call.Args[at]; len(key) > 0 || call.Spec.Flags&OwnLocks == 0 { // A script's empty key is padding.
			return SlotOf(key), false
		}
	}
	return 0, true
}

// enter checks, under the locks, that the node serves the commands' slot, and that of their receipt.
func (w *ticketed) enter(tx *Tx, flags Flags) error {
	p := tx.engine.placement.Load()
	if p == nil {
		return nil
	}
	if err := tx.enter(p, flags&^OwnLocks); err != nil || w.Ticket == nil {
		return err
	}
	return tx.enterSlot(p, w.slot, true)
}

// runTicketed is Run for a command with a ticket.
func (c *Client) runTicketed(call *Call, out Reply) *Waiter {
	tx, spec := &c.tx, call.Spec
	if spec.Flags&(Local|NoMulti) != 0 {
		return c.Run(&Call{Spec: spec, Args: call.Args}, out)
	}
	if !c.reserve(call.Ticket, out) {
		return nil
	}
	w := c.ticketed(call, nil)
	if w.keyless {
		return c.runKeyless(&w, &Call{Spec: spec, Args: call.Args}, out)
	}
	var err error
	if tx.space.tight(call) {
		err = tx.space.Accommodate(call)
	}
	if spec.Flags&OwnLocks == 0 {
		c.start(call)
	} else { // A script runs as in a MULTI, because the receipt needs the locks first.
		if tx.begin(); spec.Prepare != nil {
			if finish := spec.Prepare(tx, call.Args); finish != nil {
				defer finish()
			}
		}
		tx.newPlan().Command(call)
		tx.lock()
		tx.multi = true
	}
	var waiter *Waiter
	if reply := c.admit(&w, spec.Flags, out); reply != nil {
		if err == nil {
			err = tx.invoke(spec, call.Args, reply)
		}
		if waiter, c.blocked = c.blocked, nil; waiter != nil {
			waiter.enlist(tx, call, out)
		} else if err != nil {
			reply.Error(Message(err))
		}
		c.stamp(&w, out)
	}
	tx.multi = false
	tx.end()
	c.serveReady()
	if spec.Flags&DenyOOM != 0 {
		tx.space.repay()
	}
	return waiter
}

// runKeyless runs a command whose locks may not be known beforehand. Its
// receipt is logged before it starts, and gets the reply once it has ended.
func (c *Client) runKeyless(w *ticketed, call *Call, out Reply) *Waiter {
	tx := &c.tx
	tx.begin()
	tx.lockOnly(w.space, w.slot)
	reply := c.admit(w, 0, out)
	if reply != nil {
		c.stamp(w, out)
	}
	if tx.end(); reply == nil {
		return nil
	}
	reply.Version = out.Protocol()
	waiter := c.Run(call, reply)
	tx.begin()
	tx.lockOnly(w.space, w.slot)
	if c.mayPass(w) {
		tx.file(w.space, w.payer, &filing{receipt: receipt{w.Sequence, w.slot, voided}, digest: w.Digest})
	}
	c.stamp(w, out)
	tx.end()
	return waiter
}

// admit is enter and redeem.
func (c *Client) admit(w *ticketed, flags Flags, out Reply) *Tape {
	err := w.enter(&c.tx, flags)
	if err == nil {
		return c.redeem(w, out)
	}
	if !c.stray.set {
		out.Error(Message(err))
	}
	return nil
}

// redeem returns where a write that is to run must reply. Otherwise it answers the write itself.
func (c *Client) redeem(w *ticketed, out Reply) *Tape {
	tx, all := &c.tx, &c.tx.engine.receipts
	var found *receipt
	a := w.shard().ledger.open(tx, w.payer)
	if a != nil {
		found = a.find(w.Sequence)
	}
	var refusal Error
	switch {
	case a != nil && a.digest != w.Digest:
		refusal = ErrKeyReused
	case found != nil && found.reply == "":
		refusal = errReplyLost
	case found != nil:
		c.receipt.decode(found.reply)
		c.receipt.Play(out)
		c.receipt.Reset()
		return nil
	case a != nil && w.Sequence < a.floor, all.forgot(w.Mark), w.Resend && !all.continues(w.space.index, w.slot, w.Mark):
		refusal = errReceiptLost
	case all.taken(w.payer) > tx.engine.receiptLimit() && (a == nil || w.Floor <= a.floor):
		refusal = errNoRoom
	default:
		c.receipt.Version, w.changes = out.Protocol(), c.tally.counters[Changes]
		return &c.receipt
	}
	out.Error(string(refusal))
	return nil
}

// stamp files the receipt of a write that has run, and passes its reply on.
func (c *Client) stamp(w *ticketed, out Reply) {
	tx, reply := &c.tx, &c.receipt
	if !c.mayPass(w) {
		retention := SessionRetention
		if w.payer.chosen {
			retention = KeyRetention
		}
		f := filing{
			receipt: receipt{sequence: w.Sequence, slot: w.slot},
			floor:   w.Floor, mark: w.Mark, digest: w.Digest, expires: tx.NowMilli() + retention.Milliseconds(),
		}
		if size := reply.Size(); size <= smallReply || size <= maxKeptReply && tx.engine.receipts.taken(w.payer) < tx.engine.receiptLimit()/2 {
			f.reply = c.encodeReply()
		}
		tx.file(w.space, w.payer, &f)
	}
	reply.Play(out)
	reply.Reset()
}

// encodeReply spares a run of equal replies their allocations.
func (c *Client) encodeReply() string {
	encoded := c.receipt.encode(c.tx.Scratch(smallReply)[:0])
	if len(encoded) > smallReply {
		return string(encoded)
	}
	if string(encoded) != c.lastReply {
		c.lastReply = string(encoded)
	}
	return c.lastReply
}

// mayPass reports whether a write was turned away, untouched, for a reason that
// may pass. It then gets no receipt, so that it can be tried again.
func (c *Client) mayPass(w *ticketed) bool {
	if c.stray.set {
		return true
	}
	if len(c.receipt.cells) != 1 || c.receipt.cells[0].kind != cellError || c.tally.counters[Changes] != w.changes {
		return false
	}
	message := strings.TrimPrefix(string(c.receipt.text), execAborted)
	switch code, _, _ := strings.Cut(message, " "); code {
	case "OOM", "MISCONF", "NOSCRIPT", "TRYAGAIN", "MOVED", "ASK", "READONLY", "CLUSTERDOWN", "NOREPLICAS", "LOADING":
		return true
	}
	return false
}
