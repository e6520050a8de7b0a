// Package hash is the hash type and its commands, those of field expiry included.
package hash

import (
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/internal/names"
)

// Family returns the hash commands.
func Family() engine.Family {
	return engine.Family{
		Name:     "hash",
		Kind:     engine.Kind{Type: engine.TypeHash, Export: export, Exporter: newExporter, Encoding: func(k *engine.Key) string { return fieldsOf(k).Encoding() }},
		Commands: slices.Concat(readCommands, writeCommands, expiryCommands, combinedCommands),
	}
}

const (
	reads  = engine.ReadOnly | engine.Fast
	writes = engine.Write | engine.Fast
	grows  = writes | engine.DenyOOM
)

// The effects of writes to a hash.
const (
	effectSet    = "hset"
	effectDelete = "hdel"
	// effectDeadline takes a deadline, or zero for none, and a field.
	effectDeadline = "@hdeadline"
)

// Field returns a view of a field's value, if k is a hash that has it.
func Field(k *engine.Key, field []byte) (value []byte, found bool) {
	if k.Type() != engine.TypeHash {
		return nil, false
	}
	return fieldsOf(k).Get(field)
}

// A hash is a key that is missing or holds one. Its writes record their effects.
type hash struct{ key *engine.Key }

func open(tx *engine.Tx, name []byte) (hash, error) {
	k, err := tx.OpenAs(name, engine.TypeHash)
	return hash{k}, err
}

func openToGrow(tx *engine.Tx, name []byte) (hash, error) {
	h, err := open(tx, name)
	if err != nil {
		return h, err
	}
	return h, h.fields().Room()
}

func (h hash) fields() names.Map { return fieldsOf(h.key) }

func fieldsOf(k *engine.Key) names.Map { return names.Map{Key: k, Type: engine.TypeHash} }

func (h hash) get(field []byte) ([]byte, bool) { return h.fields().Get(field) }

func (h hash) deadline(field []byte) (int64, bool) { return h.fields().Deadline(field) }

// set writes fields, each followed by its value, and returns how many are new. They lose their deadlines.
func (h hash) set(pairs [][]byte) (added int) {
	for i := 0; i < len(pairs); i += 2 {
		if h.fields().Put(pairs[i], pairs[i+1], false) {
			added++
		}
	}
	h.key.Record(effectSet, pairs...)
	return added
}

// update writes a field, which keeps its deadline.
func (h hash) update(field, value []byte) {
	h.fields().Put(field, value, true)
	if !h.key.Changed() {
		return
	}
	h.key.Record(effectSet, field, value)
	if deadline, _ := h.deadline(field); deadline != engine.NoDeadline {
		h.recordDeadline(field, deadline)
	}
}

// remove takes out fields, and returns how many were present.
func (h hash) remove(fields ...[]byte) (removed int) {
	for _, field := range fields {
		if h.fields().Remove(field) {
			removed++
		}
	}
	if removed > 0 && h.key.Exists() {
		h.key.Record(effectDelete, fields...)
	}
	return removed
}

// setDeadline sets or, with NoDeadline, removes the deadline of a field that is present.
func (h hash) setDeadline(field []byte, deadline int64) {
	h.fields().SetDeadline(field, deadline)
	if h.key.Changed() {
		h.recordDeadline(field, deadline)
	}
}

func (h hash) recordDeadline(field []byte, deadline int64) {
	h.key.Record(effectDeadline, h.key.Tx().FormatInt(deadline), field)
}

func export(k *engine.Key, emit engine.Emit) {
	fieldsOf(k).Export(effectSet, emit)
	for field, deadline := range fieldsOf(k).Deadlines {
		emit(effectDeadline, k.Tx().FormatInt(deadline), field)
	}
}

func newExporter() engine.Exporter { return &names.Exporter{Add: effectSet, Deadline: effectDeadline} }
