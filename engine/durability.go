package engine

import "sync/atomic"

// ErrUnknown answers a command whose writes, or those that it read, could not be made safe.
const ErrUnknown Error = "UNKNOWN the node's disk failed, or it lost its replicas, during this command, so its writes may or may not have been stored"

// durability is what a space's host has promised about it.
type durability struct {
	unheld  bool
	refusal atomic.Pointer[Error]
}

// Unhold lets what depends only on this space's writes be sent before they are
// released. It must precede the first NewClient.
func (s *Space) Unhold() { s.durability.unheld = true }

// CheckSwap returns why two spaces must not be swapped, if so.
func (s *Space) CheckSwap(other *Space) error {
	if *s.limits.Load() != *other.limits.Load() {
		return Errorf("ERR spaces %d and %d cannot be swapped, because their settings differ", s.index, other.index)
	}
	return nil
}

// RefuseWrites makes commands that may write to the space fail with reason, or with "" lets them run again.
func (s *Space) RefuseWrites(reason Error) {
	if reason == "" {
		s.durability.refusal.Store(nil)
	} else {
		s.durability.refusal.Store(&reason)
	}
}

// Writable returns the reason if a space that the transaction has locked refuses writes.
func (tx *Tx) Writable() error {
	if p := tx.engine.placement.Load(); p != nil && p.Refusal != "" && !tx.replaying {
		return p.Refusal
	}
	if tx.mirroring { // The node has become a primary since the transaction began.
		return ErrReadOnly
	}
	for space := tx.held.first; space < tx.held.end; space++ {
		if reason := tx.engine.spaces[space].durability.refusal.Load(); reason != nil && tx.held.shards[space] != 0 && !tx.replaying {
			return *reason
		}
	}
	return nil
}

// gate makes the client, and later readers of its shards, wait for a position and all that they have seen.
func (tx *Tx) gate(position Position) {
	unheld := true
	for space := tx.held.first; space < tx.held.end; space++ {
		unheld = unheld && (tx.held.shards[space] == 0 || tx.engine.spaces[space].durability.unheld)
	}
	if unheld && !tx.held.empty() {
		position = 0
	}
	needs := max(tx.client.needs, position)
	for shard := range tx.lockedShards {
		shard.lastWrite = max(shard.lastWrite, position)
		needs = max(needs, shard.lastWrite)
	}
	tx.client.Need(needs)
}

// Need makes the client's replies wait for a position too.
func (c *Client) Need(position Position) {
	if !c.tx.engine.log.Lost(c.needs) { // A later position must not hide it.
		c.needs = max(c.needs, position)
	}
}

// A loss is a run of positions that will never be released.
type loss struct {
	after, through Position
	earlier        *loss
}

// Lost reports whether a position will never be released.
func (l *Log) Lost(position Position) bool {
	for lost := l.lost.Load(); lost != nil && position <= lost.through; lost = lost.earlier {
		if lost.after < position {
			return true
		}
	}
	return false
}

// lose gives up the positions that a hold has not released, and returns the last of them.
func (h *Hold) lose() (lost Position) {
	h.log.Between(func(last Position) {
		lost, h.log.last = last+1, last+2 // So that some position is lost, and Last is not.
		h.log.lost.Store(&loss{after: h.safe, through: lost, earlier: h.log.lost.Load()})
	})
	h.Drop()
	return lost
}

// Abandon ends a hold whose positions will never be safe, so that Await fails
// for them. Their writes are still in the slots, which must not be served as they are.
func (c *Client) Abandon(hold *Hold) {
	_ = c.Do((*Plan).AllSpaces, func(tx *Tx) error {
		hold.lose()
		for shard := range tx.lockedShards {
			shard.lastWrite = min(shard.lastWrite, hold.safe)
		}
		return nil
	})
	c.needs = 0
}

// ForgetLoss lets a client go on once it has been told ErrUnknown for all its unsent replies.
func (c *Client) ForgetLoss() {
	if log := &c.tx.engine.log; log.Lost(c.needs) || log.stalls(c.needs) {
		c.needs = 0
	}
}

// HasEffects reports whether the transaction has recorded any so far.
func (tx *Tx) HasEffects() bool { return len(tx.effects) > 0 }

// Load stops all other clients while read applies effects, which are not
// recorded again. Nothing expires meanwhile.
func (c *Client) Load(read func(apply func(*Effect) error) error) error {
	return c.Do((*Plan).AllSpaces, func(tx *Tx) error {
		tx.recording = false
		return read(func(effect *Effect) error {
			err := tx.Apply(effect)
			tx.commit()
			return err
		})
	})
}

// Rewind is Load for a holder that has failed: it ends the hold, empties some
// spaces, and has read rebuild them as they were at the hold's last release.
// Await fails for the positions since. If read fails, so does all that reads the engine.
func (c *Client) Rewind(hold *Hold, spaces []int, read func(apply func(*Effect) error) error) error {
	tx := &c.tx
	// A script's worker must be set aside before the locks are taken.
	for _, spec := range tx.engine.commands.all {
		if spec.Flags&Internal != 0 && spec.Prepare != nil {
			if finish := spec.Prepare(tx, [][]byte{[]byte(spec.Name)}); finish != nil {
				defer finish()
			}
		}
	}
	return c.Load(func(apply func(*Effect) error) error {
		lost := hold.lose()
		for _, space := range spaces {
			tx.Flush(space)
			tx.forgetReceipts(space, slotRange{end: Slots})
		}
		tx.commit()
		err := read(apply)
		for _, space := range spaces {
			tx.setHistory(space, slotRange{end: Slots}, nil) // What was lost may be on disk.
		}
		for shard := range tx.lockedShards {
			if shard.lastWrite = min(shard.lastWrite, hold.safe); err != nil { // Another hold may not have released it.
				shard.lastWrite = lost
			} else if tx.engine.log.Lost(shard.lastWrite) {
				shard.lastWrite = 0
			}
		}
		return err
	})
}
