package names

import (
	"bytes"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/internal/dict"
)

// An Exporter implements engine.Exporter for hashes and sets. An effect that
// adds or removes a name is right whether or not the scan has come to it.
type Exporter struct {
	// Add and Deadline name the effects that add names, and that give one a deadline.
	Add, Deadline string

	cursor uint64
	refs   []dict.Ref
	dated  [][]byte // names whose deadline has changed, and which the copy may lack
}

// Next implements engine.Exporter. A large value always has a dict.
func (x *Exporter) Next(k *engine.Key, emit engine.Emit) (whole bool) {
	m := Map{k, k.Type()}
	d, pieces := m.dict(), k.Pieces(x.Add, emit)
	x.refs = x.refs[:0]
	for size, more := 0, true; more; more = x.cursor != 0 && size < len(k.Name()) { // Each piece repeats the key's name.
		first := len(x.refs)
		x.cursor = d.Scan(x.cursor, engine.PrefetchWindow, func(ref dict.Ref) { x.refs = append(x.refs, ref) })
		for _, ref := range x.refs[first:] {
			name, value := d.At(ref)
			size += 1 + len(name) + len(value)
		}
	}
	for _, name := range x.dated {
		if ref := d.Find(name); ref != 0 {
			x.refs = append(x.refs, ref)
		}
	}
	x.dated = nil
	for _, ref := range x.refs {
		if name, value := d.At(ref); m.hasValues() {
			pieces.Add(name, value)
		} else {
			pieces.Add(name)
		}
	}
	pieces.Flush()
	for _, ref := range x.refs {
		if deadline := d.Deadline(ref); deadline != engine.NoDeadline {
			emit(x.Deadline, k.Tx().FormatInt(deadline), d.Name(ref))
		}
	}
	return x.cursor == 0
}

// Follow implements engine.Exporter.
func (x *Exporter) Follow(command string, args [][]byte, emit engine.Emit) bool {
	if command == x.Deadline {
		x.dated = append(x.dated, bytes.Clone(args[1]))
	} else {
		emit(command, args...)
	}
	return true
}
