package zset

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
)

const errFull engine.Error = "OOM this sorted set holds as much as one can"

// openToGrow is open for a command that may add members.
func (s *Set) openToGrow(tx *engine.Tx, name []byte) error {
	err := s.open(tx, name)
	if s.tree != nil && s.tree.members.Full() {
		return errFull
	}
	return err
}

// stored turns -0 into 0, so that a score does not depend on the set's form.
func stored(score float64) float64 {
	if score == 0 {
		return 0
	}
	return score
}

// put gives a score to the member that find has just looked for.
func (s *Set) put(p place, member []byte, score float64) {
	k, score := s.key, stored(score)
	if s.tree == nil && !p.found && (s.Len() == maxFlatMembers || len(member) > maxFlatMemberSize) {
		s.flat, s.tree = nil, treeOf(s.entries(0, s.Len()))
		k.Box(engine.TypeSortedSet, s.tree)
	}
	switch t := s.tree; {
	case t == nil && p.found:
		s.rescoreFlat(p, member, score)
	case t == nil:
		s.addFlat(p, member, score)
	case p.found:
		if rank, old := t.rescore(p.ref, score), p.score; k.Undoable() {
			k.OnRollback(0, func() { t.rescore(t.at(rank), old) })
		}
	default:
		if rank := t.add(member, score); k.Undoable() {
			k.OnRollback(0, func() { t.remove(rank, rank+1) })
		}
	}
	if k.Changed() {
		var text [number.MaxFloatLength]byte
		k.Record(effectAdd, number.AppendFloat(text[:0], score), member)
	}
}

func (s *Set) addFlat(p place, member []byte, score float64) {
	c, at := cut{Entry: Entry{member, score}}, len(s.flat)
	var buffer [firstItem + maxItemSize]byte
	items := buffer[:0]
	if at == 0 {
		items = buffer[:firstItem]
	} else if last, lastScore, _ := s.flat.item(p.at); !c.follows(last, lastScore) {
		at, _ = s.flat.seek(&c)
	}
	s.splice(at, 0, appendItem(items, member, score), s.Len()+1)
}

// rescoreFlat rewrites the items from the member's old place to its new one.
func (s *Set) rescoreFlat(p place, member []byte, score float64) {
	f := s.flat
	to, _ := f.seek(&cut{Entry: Entry{member, score}})
	next := f.next(p.at)
	start, end := min(to, p.at), max(to, next)
	items := append(s.key.Tx().Scratch(end - start + maxItemSize)[:0], f[next:end]...)
	items = append(appendItem(items, member, score), f[start:p.at]...)
	s.splice(start, end-start, items, s.Len())
}

// splice replaces drop bytes at an offset of a flat set with items, after which it has count members.
func (s *Set) splice(at, drop int, items []byte, count int) {
	k := s.key
	b, boxed := k.Object().(*buffer)
	switch growth := len(items) - drop; {
	case !boxed && len(s.flat)+growth <= engine.MaxPacked:
		recount := count != s.Len()
		copy(k.Splice(engine.TypeSortedSet, at, drop, len(items)), items)
		if recount {
			k.Splice(engine.TypeSortedSet, 0, 1, 1)[0] = byte(count)
		}
		s.flat = k.Bytes()
		return
	case !boxed:
		b = newBuffer(s.flat, growth)
		k.Box(engine.TypeSortedSet, b)
	case k.Undoable():
		b, dropped, inserted, before := b, bytes.Clone(s.flat[at:at+drop]), len(items), s.Len()
		k.OnRollback(drop, func() { b.splice(at, inserted, dropped, before) })
	}
	b.splice(at, drop, items, count)
	s.flat = b.flat
}

// remove deletes a member, and reports whether it was there.
func (s *Set) remove(member []byte) bool {
	p := s.find(member)
	if !p.found {
		return false
	}
	if rank := s.rankAt(p); s.excise(rank, rank+1) {
		s.key.Record(effectRemove, member)
	}
	return true
}

// removeRanks deletes the members with the ranks from first up to end, of which there must be some.
func (s *Set) removeRanks(first, end int) {
	if k := s.key; s.excise(first, end) && k.Changed() {
		k.Record(effectRemoveRanks, k.Tx().FormatInt(int64(first)), k.Tx().FormatInt(int64(end-1)))
	}
}

// excise takes out some ranks. If they are all there is, it deletes the key,
// which is an effect of its own, and returns false.
func (s *Set) excise(first, end int) (remains bool) {
	switch {
	case end-first == s.Len():
		s.key.Delete()
		s.flat, s.tree = nil, nil
		return false
	case s.tree == nil:
		at := s.flat.skip(firstItem, first)
		s.splice(at, s.flat.skip(at, end-first)-at, nil, s.Len()-(end-first))
	default:
		if s.key.Undoable() {
			s.saveRanks(first, end)
		}
		s.tree.remove(first, end)
	}
	return true
}

// saveRanks has a rollback put back members that are about to leave a tree.
func (s *Set) saveRanks(first, end int) {
	const header = 8 + 4 // the score, and the member's length
	t, size := s.tree, 0
	t.walk(first, end, false, func(member []byte, _ float64) bool {
		size += header + len(member)
		return true
	})
	saved := make([]byte, size)
	rest := saved
	t.walk(first, end, false, func(member []byte, score float64) bool {
		binary.LittleEndian.PutUint64(rest, math.Float64bits(score))
		binary.LittleEndian.PutUint32(rest[8:], uint32(len(member)))
		rest = rest[header+copy(rest[header:], member):]
		return true
	})
	s.key.OnRollback(size, func() {
		for rank, rest := first, saved; len(rest) > 0; rank++ {
			next := header + int(binary.LittleEndian.Uint32(rest[8:]))
			t.insert(rank, rest[header:next], math.Float64frombits(binary.LittleEndian.Uint64(rest)))
			rest = rest[next:]
		}
	})
}

// treeOf builds a tree from distinct members in order.
func treeOf(entries []Entry) *tree {
	t := newTree()
	t.members.Reserve(len(entries))
	for rank, e := range entries {
		t.insert(rank, e.Member, stored(e.Score))
	}
	return t
}

// Store replaces whatever a key holds with distinct members, which it sorts and
// which may be views of that key. It raises event or, if there are none, deletes the key.
func Store(k *engine.Key, entries []Entry, event string) error {
	if len(entries) == 0 {
		if k.Delete() {
			k.Notify(engine.EventGeneric, "del")
		}
		return nil
	}
	size := len(entries) * 2 * engine.ElementOverhead // Each is in an index and in a tree.
	for _, e := range entries {
		size += len(e.Member)
	}
	if err := k.Afford(size); err != nil {
		return err
	}
	sortEntries(k.Tx(), entries)
	if len(entries) > maxFlatMembers || slices.ContainsFunc(entries, func(e Entry) bool { return len(e.Member) > maxFlatMemberSize }) {
		t := treeOf(entries)
		k.Supersede()
		k.Box(engine.TypeSortedSet, t)
	} else {
		items := k.Tx().Scratch(firstItem + len(entries)*maxItemSize)[:firstItem]
		for _, e := range entries {
			items = appendItem(items, e.Member, e.Score)
		}
		k.Supersede()
		(&Set{key: k}).splice(0, 0, items, len(entries))
	}
	if k.Changed() {
		export(k, k.Record)
	}
	k.Notify(engine.EventSortedSet, event)
	return nil
}
