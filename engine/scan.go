package engine

import (
	"bytes"
	"math/rand/v2"
)

// Scan visits about count live keys of the current space, from a cursor on,
// and returns the next cursor. A scan starts and ends at zero, and visits a
// key that is present throughout exactly once. A pattern whose tag pins a slot
// narrows the scan to it; matching is left to visit, as is copying the name.
// It passes over the keys that the client may not read.
//
// A cursor is a slot above 32 bits of position in that slot's table. Scan
// locks one shard at a time, so its command must have OwnLocks, and Locks that
// call Plan.Pattern.
func (tx *Tx) Scan(cursor uint64, pattern []byte, count int, visit func(name []byte, t Type)) uint64 {
	end, rights := uint64(Slots)<<32, tx.client.Rights()
	if slot, pinned := PatternSlot(pattern); pinned {
		cursor, end = max(cursor, uint64(slot)<<32), uint64(slot+1)<<32
	}
	// count keys are owed, but empty slots before the next one are skipped for free.
	for more := false; cursor < end && !more; {
		shardEnd := min(end, uint64(Slot(cursor>>32).shard()+1)*slotsPerShard<<32)
		tx.visitShard(Slot(cursor>>32), func(s *store) {
			for ; cursor < shardEnd; cursor = cursor>>32<<32 + 1<<32 {
				t := s.table(Slot(cursor >> 32))
				for position := uint32(cursor); t.Len() > 0 && !tx.engine.hidden(Slot(cursor>>32)); {
					if more = count <= 0; more {
						cursor = cursor>>32<<32 | uint64(position)
						return
					}
					position = t.Scan(position, s, func(ref uint32) {
						count--
						if e := s.entry(ref); tx.live(e) && rights.Sees(tx.space.index, s.name(e)) {
							visit(s.name(e), e.valueType())
						}
					})
					if position == 0 {
						break
					}
				}
			}
		})
		if !more {
			cursor = shardEnd
		}
	}
	if cursor >= end {
		return 0
	}
	return cursor
}

func (tx *Tx) live(e entry) bool {
	deadline := e.deadline()
	return e.valueType() != typeAbsent && (deadline == NoDeadline || deadline >= tx.NowMilli())
}

// visitShard shows the store of a slot's shard, if it has keys, under its lock.
func (tx *Tx) visitShard(slot Slot, visit func(*store)) {
	shard := &tx.space.shards[slot.shard()]
	if !tx.held.has(tx.space.index, slot) {
		if !tx.held.empty() {
			panic("engine: shard locked out of order")
		}
		shard.mu.Lock()
		defer shard.mu.Unlock()
		tx.client.needs = max(tx.client.needs, shard.lastWrite)
	}
	if shard.store != nil && shard.store.keys > 0 {
		visit(shard.store)
	}
}

// randomKeyTries is how many due keys RandomKey draws before it scans for a live one.
const randomKeyTries = 32

// RandomKey returns the name of a live key of the current space, or nil. Like
// Scan, it takes its own locks.
func (tx *Tx) RandomKey() (name []byte) {
	for range randomKeyTries {
		total := tx.space.Usage().Keys
		if total == 0 {
			break
		}
		shard, rank := 0, rand.IntN(total)
		for ; shard < shardCount-1 && rank >= int(tx.space.shards[shard].keys.Load()); shard++ {
			rank -= int(tx.space.shards[shard].keys.Load())
		}
		tx.visitShard(Slot(shard*slotsPerShard), func(s *store) {
			if e := s.random(); tx.live(e) && !tx.engine.hidden(SlotOf(s.name(e))) && tx.client.Rights().Sees(tx.space.index, s.name(e)) {
				name = append([]byte{}, s.name(e)...)
			}
		})
		if name != nil {
			return name
		}
	}
	for cursor := uint64(0); ; {
		cursor = tx.Scan(cursor, []byte("*"), slotsPerShard, func(key []byte, _ Type) { name = bytes.Clone(key) })
		if name != nil || cursor == 0 {
			return name
		}
	}
}

// random returns one of the entries, of which there must be some.
func (s *store) random() entry {
	slot, rank := 0, rand.IntN(s.keys)
	for ; rank >= s.tables[slot].Len(); slot++ {
		rank -= s.tables[slot].Len()
	}
	return s.entry(s.tables[slot].Random())
}

// CountKeys returns how many keys the current space has, with the
// transaction's own writes. Its command needs the flag and locks that Scan does.
func (tx *Tx) CountKeys() (count int) {
	for slot := Slot(0); slot < Slots; slot += slotsPerShard {
		tx.visitShard(slot, func(s *store) {
			count += s.keys
			for i := slot; i < slot+slotsPerShard && tx.engine.placement.Load() != nil; i++ {
				count -= s.table(i).Len() * int(OneIf(tx.engine.hidden(i)))
			}
		})
	}
	return count
}
