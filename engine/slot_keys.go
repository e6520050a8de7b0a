package engine

import "bytes"

// CountSlot returns how many keys a slot of the current space has. Like Scan, it takes its own lock.
func (tx *Tx) CountSlot(slot Slot) (count int) {
	tx.visitShard(slot, func(s *store) { count = s.table(slot).Len() })
	return count
}

// EachInSlot shows the live keys of a slot of the current space, until visit
// returns false. Like Scan, it takes its own lock, and passes over the keys that the client may not read.
func (tx *Tx) EachInSlot(slot Slot, visit func(name []byte) (more bool)) {
	tx.visitShard(slot, func(s *store) {
		for position, more := uint32(0), s.table(slot).Len() > 0; more; more = more && position != 0 {
			position = s.table(slot).Scan(position, s, func(ref uint32) {
				if e := s.entry(ref); more && tx.live(e) && tx.client.Rights().Sees(tx.space.index, s.name(e)) {
					more = visit(s.name(e))
				}
			})
		}
	})
}

// A SlotWalk goes through the keys of some slots, a piece at a time, while they are in use.
type SlotWalk struct {
	// Spaces are those still to go through.
	Spaces []int
	// The slots are those from First up to End that are in this Mode.
	First, End Slot
	Mode       SlotMode
	// Only, unless TypeNone, leaves out the keys of other types.
	Only Type
	// Visit may write the key. It raises no event.
	Visit func(*Key)

	cursor uint64 // as in Scan
	names  [][]byte
}

// Walk takes one lock for a fraction of a millisecond, as a transaction, and reports whether there is more to do.
func (c *Client) Walk(w *SlotWalk) (more bool) {
	for ; len(w.Spaces) > 0; w.Spaces, w.cursor = w.Spaces[1:], 0 {
		w.cursor = max(w.cursor, uint64(w.First)<<32)
		if space, slot := w.Spaces[0], Slot(w.cursor>>32); slot < w.End && c.tx.engine.spaces[space].Usage().Keys > 0 {
			c.Select(space)
			_ = c.Do(func(plan *Plan) { plan.slot(space, slot, nil) }, func(tx *Tx) error {
				w.step(tx, slot.shard())
				return nil
			})
			return true
		}
	}
	return false
}

func (w *SlotWalk) step(tx *Tx, shard int) {
	const keyWork = 4 // of stepWork, for a key that is visited
	s, end := tx.space.shards[shard].store, uint64(min(w.End, Slot(shard+1)*slotsPerShard))<<32
	w.names = w.names[:0]
	for work := 0; w.cursor < end && work < stepWork; {
		slot, position := Slot(w.cursor>>32), uint32(0)
		if s != nil && s.table(slot).Len() > 0 && tx.engine.Mode(slot) == w.Mode {
			position = s.table(slot).Scan(uint32(w.cursor), s, func(ref uint32) {
				if e := s.entry(ref); w.Only == TypeNone || e.valueType() == w.Only {
					w.names, work = append(w.names, bytes.Clone(s.name(e))), work+keyWork
				} else {
					work++
				}
			})
		}
		if w.cursor = uint64(slot)<<32 | uint64(position); position == 0 {
			w.cursor += 1 << 32
		}
	}
	tx.replaying = true
	for _, name := range w.names {
		w.Visit(tx.Peek(name))
	}
	tx.replaying = false
}
