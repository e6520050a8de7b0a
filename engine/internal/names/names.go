// Package names stores what hashes and sets both are: distinct names, which in
// a hash have values and may have deadlines. They are packed in the key's
// entry while they are few, and then move to a dict for good.
//
// The writes here can be undone, but recording them is left to the caller.
package names

import (
	"bytes"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/internal/dict"
	"github.com/brinkcache/brink/engine/internal/packed"
)

// A lookup reads through packed names, so their number is bounded: by what
// Redis keeps in a listpack, and so in the order of insertion.
const (
	maxPackedFields  = 512
	maxPackedMembers = 128
)

// Short strings may go beyond engine.MaxPacked, because a dict's index would
// be large beside them. A write moves the packed bytes, so there is still a bound.
const (
	maxShort       = 64
	maxPackedShort = 16 << 10
)

// packable reports whether size bytes may stay packed, when they have just taken in these strings.
func packable(size int, name, value []byte) bool {
	return size <= engine.MaxPacked || size <= maxPackedShort && max(len(name), len(value)) <= maxShort
}

const errFull engine.Error = "OOM this key holds as much as one key can; spread its contents over more keys"

// A Map is the names in a key that is missing, or is of the Map's type. What it
// returns lasts until the next write to the key, or the end of the handler.
type Map struct {
	Key  *engine.Key
	Type engine.Type
}

func (m Map) dict() *dict.Dict {
	object, _ := m.Key.Object().(large)
	return object.Dict
}

func (m Map) hasValues() bool { return m.Type == engine.TypeHash }

// stride returns how many packed strings a name takes.
func (m Map) stride() int { return 1 + int(engine.OneIf(m.hasValues())) }

// Room fails if nothing more may be added.
func (m Map) Room() error {
	if d := m.dict(); d != nil && d.Full() {
		return errFull
	}
	return nil
}

// Put adds a name, or replaces its value, and reports whether it is new.
// A present name loses its deadline unless keepDeadline is set.
func (m Map) Put(name, value []byte, keepDeadline bool) (added bool) {
	if !m.hasValues() && (!m.Key.Exists() || m.Sorted()) {
		if added, fitted := m.putInteger(name); fitted {
			return added
		}
		if m.Key.Exists() {
			m.spellIntegers()
		}
	}
	d := m.dict()
	if d == nil {
		if added, fitted := m.putPacked(name, value); fitted {
			return added
		}
		d = m.box()
	}
	ref := d.Add(name, value)
	if ref != 0 && !m.hasValues() {
		return false
	}
	if m.Key.Undoable() {
		m.saveRecord(d, name, ref)
	}
	if ref != 0 {
		if ref = d.SetValue(ref, value); !keepDeadline {
			d.SetDeadline(ref, engine.NoDeadline)
		}
	}
	return ref == 0
}

func (m Map) putPacked(name, value []byte) (added, fitted bool) {
	p := packed.Strings(m.Key.Bytes())
	at, rank := p.Find(name, m.stride())
	if at >= 0 {
		if !m.hasValues() {
			return false, true
		}
		at = p.Skip(at, 1)
		drop, insert := p.Skip(at, 1)-at, packed.Size(value)
		if fitted = packable(len(p)-drop+insert, name, value); fitted {
			packed.Put(m.Key.Splice(m.Type, at, drop, insert), value)
		}
		return false, fitted
	}
	size, most := packed.Size(name), maxPackedMembers
	if m.hasValues() {
		size, most = size+packed.Size(value), maxPackedFields
	}
	if rank >= most || !packable(len(p)+size, name, value) {
		return false, false
	}
	if room := packed.Put(m.Key.Splice(m.Type, len(p), 0, size), name); m.hasValues() {
		packed.Put(room, value)
	}
	return true, true
}

// Fill gives a missing set its members, which must be distinct.
func (m Map) Fill(members [][]byte) {
	if len(members) <= max(maxIntegers, maxPackedMembers) {
		for _, member := range members {
			m.Put(member, nil, false)
		}
		return
	}
	d := dict.New()
	d.Reserve(len(members))
	for _, member := range members {
		m.Key.Tx().Pace()
		d.Insert(member, nil)
	}
	m.Key.Box(m.Type, large{d})
}

// box moves the packed names to a dict.
func (m Map) box() *dict.Dict {
	d := dict.New()
	for name, value := range m.All() {
		d.Add(name, value)
	}
	m.Key.Box(m.Type, large{d})
	return d
}

// Remove takes out a name, and reports whether it was present. The key goes with the last one.
func (m Map) Remove(name []byte) bool {
	if d := m.dict(); d != nil {
		ref := d.Find(name)
		if ref != 0 {
			m.removeRecord(d, ref)
		}
		return ref != 0
	}
	p := packed.Strings(m.Key.Bytes())
	if holdsIntegers(p) {
		return m.removeInteger(integers(p), name)
	}
	at, _ := p.Find(name, m.stride())
	if at >= 0 {
		drop := p.Skip(at, m.stride()) - at
		m.removePacked(at, drop, drop == len(p))
	}
	return at >= 0
}

func (m Map) removePacked(at, drop int, last bool) {
	if last {
		m.Key.Delete()
	} else {
		m.Key.Splice(m.Type, at, drop, 0)
	}
}

func (m Map) removeRecord(d *dict.Dict, ref dict.Ref) {
	if d.Len() == 1 {
		m.Key.Delete()
		return
	}
	if m.Key.Undoable() {
		m.saveRecord(d, d.Name(ref), ref)
	}
	d.Remove(ref)
}

// saveRecord has a rollback restore a name's record or, if ref is zero, its absence.
func (m Map) saveRecord(d *dict.Dict, name []byte, ref dict.Ref) {
	saved := bytes.Clone(name)
	if ref == 0 {
		m.Key.OnRollback(len(saved), func() { d.Remove(d.Find(saved)) })
		return
	}
	_, value := d.At(ref)
	old, deadline := bytes.Clone(value), d.Deadline(ref)
	m.Key.OnRollback(len(saved)+len(old), func() {
		if present := d.Add(saved, old); present != 0 {
			d.SetValue(present, old)
		}
		d.SetDeadline(d.Find(saved), deadline)
	})
}
