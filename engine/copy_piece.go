package engine

import (
	"bytes"
	"slices"
)

const (
	// copyWork bounds a piece of a Copy to about a quarter of a millisecond. Its
	// unit is a byte of effects. A key costs keyWork besides, and a shard shardWork.
	copyWork  = 192 << 10
	keyWork   = 64
	shardWork = 1 << 10
	// keptPiece bounds the buffers that a Copy keeps from piece to piece.
	keptPiece = 4 << 20

	// largeValue is the size from which a value is itself copied in pieces.
	largeValue = 32 << 10
	// maxRestarts is how often the copy of a large value starts over before it is made in one piece.
	maxRestarts = 3
)

// An Exporter is Kind.Export for a large value that is written between its
// pieces. What it has emitted so far builds a partial copy of the value.
type Exporter interface {
	// Next emits a bounded piece, and reports whether the copy is then whole.
	Next(k *Key, emit Emit) (whole bool)
	// Follow is given each effect on the value, with the arguments after the key,
	// and emits what the partial copy needs of it. It returns false to start over.
	Follow(command string, args [][]byte, emit Emit) bool
}

// A largeKey is one that a Copy has come across, but not finished.
type largeKey struct {
	name     []byte
	exporter Exporter // nil until its first piece
	restarts int
	written  int // bytes of effects since its last piece
}

func (p *largeKey) follow(effects Effects, effect *Effect, size int) Effects {
	command := string(effect.Args[0])
	if p.written += size; p.exporter == nil || command == effectDeadline {
		return effects
	}
	emit := func(command string, args ...[]byte) { effects = effects.Append(effect.Space, command, p.name, args...) }
	if !p.exporter.Follow(command, effect.Args[2:], emit) {
		emit(effectDelete)
		p.exporter = nil
		p.restarts++
	}
	return effects
}

// A place is where a Copy goes on.
type place struct {
	space  int
	cursor uint64
	large  *largeKey
}

func (p place) slot() Slot {
	if p.large != nil {
		return SlotOf(p.large.name)
	}
	return Slot(p.cursor >> 32)
}

func (c *Copy) nextPlace() (next place, found bool) {
	c.log().Between(func(Position) {
		for _, space := range c.selection.Spaces {
			p := c.progress[space]
			if found = len(p.unfinished) > 0 || Slot(p.cursor>>32) < c.selection.End; found {
				if next = (place{space: space, cursor: p.cursor}); len(p.unfinished) > 0 {
					next.large = p.unfinished[0]
				}
				return
			}
		}
	})
	return next, found
}

// advance copies some of one shard, and returns false if nothing was left.
func (c *Copy) advance() bool {
	at, found := c.nextPlace()
	if !found {
		return false
	}
	tx := &c.client.tx
	tx.begin()
	tx.Select(at.space)
	tx.held.add(at.space, 1<<at.slot().shard())
	tx.lock()
	defer tx.unlock()
	if still, _ := c.nextPlace(); still != at { // A write came before the lock.
		return true
	}
	tx.replaying = true // A key that is due is copied like any other. Its deletion follows.
	var discovered []*largeKey
	finished := at.large != nil && c.copyLarge(at.large)
	if at.large == nil {
		at.cursor, discovered = c.copyKeys(tx.space.shards[at.slot().shard()].store, at.cursor)
	}
	tx.replaying = false
	c.log().Between(func(Position) {
		p := c.progress[at.space]
		p.cursor, p.unfinished = at.cursor, append(p.unfinished, discovered...)
		if finished {
			p.unfinished = slices.Delete(p.unfinished, 0, 1)
		}
		c.backlog = append(c.backlog, c.piece...)
	})
	return true
}

// copyKeys goes on through one store, up to its first large keys.
func (c *Copy) copyKeys(s *store, cursor uint64) (next uint64, large []*largeKey) {
	end := uint64(min(c.selection.End, Slot(Slot(cursor>>32).shard()+1)*slotsPerShard)) << 32
	if s == nil {
		return end, nil
	}
	for work := 0; cursor < end && work+len(c.piece) < copyWork && large == nil; work += len(c.refs) * keyWork {
		cursor = c.gather(s, cursor)
		for _, ref := range c.refs {
			if e := s.entry(ref); e.valueType() != typeAbsent {
				large = c.copyKey(s, e, large)
			}
		}
	}
	return cursor, large
}

// gather finds the next few entries of one slot, and loads them together so that their cache misses overlap.
func (c *Copy) gather(s *store, cursor uint64) (next uint64) {
	t, position := s.table(Slot(cursor>>32)), uint32(cursor)
	for c.refs = c.refs[:0]; len(c.refs) < PrefetchWindow; {
		if position = t.Scan(position, s, func(ref uint32) { c.refs = append(c.refs, ref) }); position == 0 {
			cursor += 1 << 32
			break
		}
	}
	for _, ref := range c.refs {
		c.client.touched += uint32(s.entry(ref)[0])
	}
	return cursor>>32<<32 | uint64(position)
}

func (c *Copy) copyKey(s *store, e entry, large []*largeKey) []*largeKey {
	tx := &c.client.tx
	c.keys++
	switch {
	case len(e.value()) >= largeValue || e.boxed() && s.boxes[e.box()].object.Size() >= largeValue:
		return append(large, &largeKey{name: bytes.Clone(s.name(e))})
	case e.valueType() != TypeString:
		k := tx.Peek(s.name(e))
		k.Export(c.emitter(k))
		c.endKey(k)
	case e.deadline() == NoDeadline:
		c.piece = c.piece.Append(tx.space.index, EffectSet, s.name(e), e.value())
	default:
		c.piece = c.piece.Append(tx.space.index, EffectSet, s.name(e), e.value(), tx.FormatInt(e.deadline()))
	}
	tx.releaseScratch(0)
	return large
}

func (c *Copy) emitter(k *Key) Emit {
	return func(command string, args ...[]byte) {
		c.piece = c.piece.Append(k.space.index, command, k.name, args...)
	}
}

func (c *Copy) endKey(k *Key) {
	if k.Deadline() != NoDeadline {
		c.piece = c.piece.Append(k.space.index, effectDeadline, k.name, k.tx.FormatInt(k.Deadline()))
	}
	k.tx.handles.reset()
}

// copyLarge copies more than was written to the key since last time, so that it ends however fast the key grows.
func (c *Copy) copyLarge(p *largeKey) (whole bool) {
	tx := &c.client.tx
	k := tx.Peek(p.name)
	if p.exporter == nil {
		p.exporter = tx.engine.kinds[k.Type()].Exporter()
	}
	const elementWork = 4 // A byte of a collection takes longer than one of a string.
	size, emit := copyWork/elementWork+2*p.written, c.emitter(k)
	for p.written = 0; len(c.piece) < size || p.restarts > maxRestarts; tx.releaseScratch(0) {
		if p.exporter.Next(k, emit) {
			c.endKey(k)
			return true
		}
	}
	tx.handles.reset()
	return false
}
