package engine

import (
	"bytes"
	"time"
)

// A partial space holds copies of some of another node's keys. A key with no
// entry is not held, which says nothing about whether it exists. An entry of
// typeAbsent is a key known to be missing or, if it has a deadline, one that
// is not worth asking for until then. Nothing in a partial space expires, and
// no change to it is logged: both are the owner's business.

const errScopePartial Error = "ERR Script attempted to access a shared space, but it runs in a space that is local to this edge"

// MakePartial makes an empty space partial. It must precede the first NewClient.
func (s *Space) MakePartial() { s.partial = true }

// Partial reports whether the space holds copies of another node's keys.
func (s *Space) Partial() bool { return s.partial }

// A Holding says what a space knows of a key.
type Holding uint8

// The holdings, from best to worst.
const (
	// Held is a key whose value, or absence, is known.
	Held Holding = iota
	// NotHeld is a key that must be fetched. So is one that is due.
	NotHeld
	// Withheld is a key that only its owner can answer for.
	Withheld
)

// Holding returns what the space knows of the key, at the transaction's time.
func (k *Key) Holding() Holding {
	switch {
	case !k.space.partial:
		return Held
	case k.entry == nil:
		return NotHeld
	}
	switch next := k.shard.store.nextDeadline(k.entry); {
	case next == never:
		return Held
	case next <= k.tx.NowMilli():
		return NotHeld
	case k.entry.valueType() == typeAbsent:
		return Withheld
	}
	return Held
}

// SetNow gives the transaction the owner's time in place of the engine's.
func (tx *Tx) SetNow(now time.Time) { tx.now = now }

// RunHeld runs commands that only read their keys, as one transaction at the
// owner's time, if all those keys are held. With multi it replies as RunAll
// does. Otherwise it writes nothing, shows missed each key that is not held,
// under its lock, and returns the worst holding. With a nil out it only looks.
func (c *Client) RunHeld(calls []Call, multi bool, now time.Time, out Reply, missed func(*Key)) Holding {
	tx := &c.tx
	tx.begin()
	if call := &calls[0]; !multi && call.Spec.oneKey {
		tx.lockKeyOf(call)
	} else {
		plan := tx.newPlan()
		for i := range calls {
			plan.Command(&calls[i])
		}
		tx.lock()
	}
	tx.now, tx.multi, tx.recording = now, true, false
	worst := tx.missed(missed)
	if worst == Held && out != nil {
		if multi {
			out.Array(len(calls))
		}
		for i := range calls {
			if err := tx.Invoke(&calls[i], out); err != nil {
				out.Error(Message(err))
			}
		}
	}
	tx.multi = false
	tx.end()
	return worst
}

// missed shows each key that the transaction has named and its space
// does not hold, and returns the worst holding.
func (tx *Tx) missed(show func(*Key)) (worst Holding) {
	for _, k := range tx.handles.all[:tx.handles.open] {
		if !k.loaded {
			k.locate()
		}
		if holding := k.Holding(); holding != Held {
			worst = max(worst, holding)
			show(k)
		}
	}
	return worst
}

// Reaches reports whether commands would touch, or move the client to, a space
// for which match is true. It takes no lock.
func (c *Client) Reaches(calls []Call, match func(*Space) bool) (reached bool) {
	tx := &c.tx
	plan := tx.newPlan()
	for i := range calls {
		plan.Command(&calls[i])
	}
	for space := tx.held.first; space < tx.held.end; space++ {
		reached = reached || tx.held.shards[space] != 0 && match(&tx.engine.spaces[space])
		tx.held.shards[space] = 0
	}
	tx.held.first, tx.held.end = 0, 0
	tx.handles.reset()
	return reached
}

// WithKey runs body as a transaction on one key, whose space becomes the client's.
func (c *Client) WithKey(space int, name []byte, body func(*Key)) {
	c.Select(space)
	_ = c.Do(func(plan *Plan) { plan.Key(space, name) }, func(tx *Tx) error {
		body(tx.Peek(name))
		return nil
	})
}

// Unobserve removes an observer that has not heard yet.
func (k *Key) Unobserve(observer Observer) { k.shard.unobserve(k.name, observer) }

// unlogged runs writes that raise no event and leave no record.
func (tx *Tx) unlogged(write func()) {
	changes := tx.client.tally.counters[Changes]
	tx.recording, tx.replaying = false, true
	write()
	tx.replaying, tx.client.tally.counters[Changes] = false, changes
}

// Hold makes a key of a partial space what AppendKey found at its owner. If
// the effects do not fit, the key is not held.
func (k *Key) Hold(effects Effects) (err error) {
	k.tx.unlogged(func() {
		err = effects.Each(func(effect *Effect) error {
			if !effect.Keyed || effect.Space != k.space.index || !bytes.Equal(effect.Args[1], k.name) {
				return errBadEffects
			}
			return k.tx.Apply(effect)
		})
		if err != nil {
			k.Delete()
		} else if !k.Exists() {
			k.replace(byte(typeAbsent), 0, NoDeadline)
		}
	})
	return err
}

// Withhold marks a key of a partial space as Withheld until a deadline.
func (k *Key) Withhold(until int64) {
	k.tx.unlogged(func() { k.replace(byte(typeAbsent), 0, until) })
}

// Drop makes a key of a partial space not held.
func (k *Key) Drop() { k.tx.unlogged(func() { k.Delete() }) }

// DropSlots makes the keys of the slots from first up to end not held, in all partial spaces.
func (c *Client) DropSlots(first, end Slot) {
	for space := range c.tx.engine.spaces {
		switch {
		case !c.tx.engine.spaces[space].partial:
		case end-first == Slots:
			_ = c.Do(func(plan *Plan) { plan.Space(space) }, func(tx *Tx) error {
				tx.unlogged(func() { tx.Flush(space) })
				return nil
			})
		default:
			walk := &SlotWalk{Spaces: []int{space}, First: first, End: end, Visit: (*Key).Drop}
			for c.Walk(walk) {
			}
		}
	}
}

// Slot returns the key's.
func (k *Key) Slot() Slot { return k.slot }

// Locate returns the slot of a command that NeedsOneKey, and keeps it for the command's run.
func (c *Client) Locate(call *Call) Slot {
	if !call.located {
		c.tx.engine.locate(call)
	}
	return call.slot
}

// OnEvict makes a partial space tell forget of each copy that it evicts. That
// runs under the key's lock, so it must not wait. It must precede the first Hold.
func (s *Space) OnEvict(forget func(name []byte)) { s.forget = forget }
