// Package set is the set type and its commands.
package set

import (
	"iter"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/internal/names"
)

// Family returns the set commands.
func Family() engine.Family {
	return engine.Family{
		Name: "set",
		Kind: engine.Kind{
			Type:     engine.TypeSet,
			Export:   func(k *engine.Key, emit engine.Emit) { Read(k).names.Export(effectAdd, emit) },
			Exporter: func() engine.Exporter { return &names.Exporter{Add: effectAdd} },
			Encoding: func(k *engine.Key) string { return Read(k).names.Encoding() },
		},
		Commands: slices.Concat(memberCommands, algebraCommands),
	}
}

// The effects of writes to a set.
const (
	effectAdd    = "sadd"
	effectRemove = "srem"
)

// A View reads a set. The members that it gives last until the next
// write to the key or the end of the handler.
type View struct{ names names.Map }

// Read returns a View of a key that is missing or holds a set.
func Read(k *engine.Key) View { return View{set{k}.members()} }

// Len returns the number of members.
func (v View) Len() int { return v.names.Len() }

// Contains reports whether the set has a member.
func (v View) Contains(member []byte) bool {
	_, found := v.names.Get(member)
	return found
}

// All visits the members, and paces the transaction.
func (v View) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		tx := v.names.Key.Tx()
		for member := range v.names.All() {
			if tx.Pace(); !yield(member) {
				return
			}
		}
	}
}

// A set is a key that is missing or holds one. Its writes record their effects.
type set struct{ key *engine.Key }

func open(tx *engine.Tx, name []byte) (set, error) {
	k, err := tx.OpenAs(name, engine.TypeSet)
	return set{k}, err
}

func openToGrow(tx *engine.Tx, name []byte) (set, error) {
	s, err := open(tx, name)
	if err != nil {
		return s, err
	}
	return s, s.members().Room()
}

func (s set) members() names.Map { return names.Map{Key: s.key, Type: engine.TypeSet} }

// add returns how many of the members are new.
func (s set) add(members ...[]byte) (added int) {
	for _, member := range members {
		if s.members().Put(member, nil, false) {
			added++
		}
	}
	if added > 0 {
		s.key.Record(effectAdd, members...)
	}
	return added
}

// remove returns how many of the members were present.
func (s set) remove(members ...[]byte) (removed int) {
	for _, member := range members {
		if s.members().Remove(member) {
			removed++
		}
	}
	if removed > 0 && s.key.Exists() {
		s.key.Record(effectRemove, members...)
	}
	return removed
}
