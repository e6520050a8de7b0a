package names

import (
	"bytes"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/internal/dict"
)

// large is the Object of a hash or a set.
type large struct{ *dict.Dict }

var (
	_ engine.Expirer = large{}
	_ engine.Indexed = large{}
)

// Members implements engine.Indexed.
func (l large) Members() *dict.Dict { return l.Dict }

// NextDeadline implements engine.Expirer.
func (l large) NextDeadline() int64 {
	_, deadline := l.Earliest()
	return deadline
}

// Expire implements engine.Expirer. Only a hash's fields are given deadlines.
func (l large) Expire(k *engine.Key, now int64, limit int) {
	if l.AllDue(now) {
		k.Tx().Count(engine.ExpiredMembers, l.Len())
		k.Delete()
	}
	m := Map{k, engine.TypeHash}
	for ref, deadline := l.Earliest(); ref != 0 && deadline < now && k.Exists() && limit > 0; ref, deadline = l.Earliest() {
		k.Record("hdel", l.Name(ref))
		k.Tx().Count(engine.ExpiredMembers, 1)
		m.removeRecord(l.Dict, ref)
		limit--
	}
	k.NotifyRemoval(engine.EventHash, "hexpired")
}

// Deadline returns a name's deadline, and whether the name is present.
func (m Map) Deadline(name []byte) (deadline int64, present bool) {
	if d := m.dict(); d == nil {
		_, present = m.Get(name)
	} else if ref := d.Find(name); ref != 0 {
		return d.Deadline(ref), true
	}
	return engine.NoDeadline, present
}

// Deadlines visits the names that have one.
func (m Map) Deadlines(yield func(name []byte, deadline int64) bool) {
	d := m.dict()
	if d == nil || (large{d}).NextDeadline() == engine.NoDeadline {
		return
	}
	for ref := range d.All() {
		if deadline := d.Deadline(ref); deadline != engine.NoDeadline && !yield(d.Name(ref), deadline) {
			return
		}
	}
}

// SetDeadline sets or, with NoDeadline, removes the deadline of a name that is present.
func (m Map) SetDeadline(name []byte, deadline int64) {
	d := m.dict()
	if d == nil {
		d = m.box()
	}
	ref := d.Find(name)
	if m.Key.Undoable() {
		saved, old := bytes.Clone(name), d.Deadline(ref)
		m.Key.OnRollback(len(saved), func() { d.SetDeadline(d.Find(saved), old) })
	}
	d.SetDeadline(ref, deadline)
}
