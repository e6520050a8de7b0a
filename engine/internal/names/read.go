package names

import (
	"iter"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/internal/dict"
	"github.com/brinkcache/brink/engine/internal/packed"
	"github.com/brinkcache/brink/engine/internal/sample"
)

// Sorted reports whether the names are all integers, and come in ascending order.
func (m Map) Sorted() bool { return holdsIntegers(m.Key.Bytes()) }

// Len returns the number of names.
func (m Map) Len() int {
	if d := m.dict(); d != nil {
		return d.Len()
	}
	p := packed.Strings(m.Key.Bytes())
	if holdsIntegers(p) {
		return integers(p).len()
	}
	return p.Len() / m.stride()
}

// Get returns a name's value, and whether the name is present.
func (m Map) Get(name []byte) (value []byte, present bool) {
	p := packed.Strings(m.Key.Bytes())
	if p == nil {
		if d := m.dict(); d != nil {
			return d.Get(name)
		}
	}
	if holdsIntegers(p) {
		_, present = integers(p).find(name)
		return nil, present
	}
	at, _ := p.Find(name, m.stride())
	if at >= 0 && m.hasValues() {
		value, _ = p.At(p.Skip(at, 1))
	}
	return value, at >= 0
}

// Sift keeps, in place, those of up to dict.Batch names that are present, or else those that are not.
func (m Map) Sift(names [][]byte, present bool) [][]byte {
	if d := m.dict(); d != nil {
		return d.Sift(names, present)
	}
	return slices.DeleteFunc(names, func(name []byte) bool {
		_, found := m.Get(name)
		return found != present
	})
}

func (m Map) packedAt(p packed.Strings, at int) (name, value []byte, next int) {
	if name, next = p.At(at); m.hasValues() {
		value, next = p.At(next)
	}
	return name, value, next
}

func (m Map) integerAt(p []byte, rank int) []byte { return m.Key.Tx().FormatInt(integers(p).at(rank)) }

// All visits the names and their values.
func (m Map) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) { m.each(yield) }
}

func (m Map) each(yield func(name, value []byte) bool) {
	switch p, d := m.Key.Bytes(), m.dict(); {
	case d != nil:
		d.Each(yield)
	case holdsIntegers(p):
		for rank := range integers(p).len() {
			if !yield(m.integerAt(p, rank), nil) {
				return
			}
		}
	default:
		for at := 0; at < len(p); {
			name, value, next := m.packedAt(p, at)
			if !yield(name, value) {
				return
			}
			at = next
		}
	}
}

// Sample visits the picks that a request asks for.
func (m Map) Sample(request sample.Request, visit func(name, value []byte)) {
	switch p, d := packed.Strings(m.Key.Bytes()), m.dict(); {
	case d != nil:
		var walked dict.Ref
		next := func() dict.Ref {
			walked = d.Next(walked)
			return walked
		}
		sample.Pick(request, d.Len(), d.Random, next, func(ref dict.Ref) { visit(d.At(ref)) })
	case holdsIntegers(p):
		sample.Ranks(request, integers(p).len(), func(rank int) { visit(m.integerAt(p, rank), nil) })
	default:
		offsets := make([]uint16, 0, maxPackedFields)
		for at := 0; at < len(p); at = p.Skip(at, m.stride()) {
			offsets = append(offsets, uint16(at))
		}
		sample.Ranks(request, len(offsets), func(rank int) {
			name, value, _ := m.packedAt(p, int(offsets[rank]))
			visit(name, value)
		})
	}
}

// Export emits the names, and a hash's values, as arguments of a command.
func (m Map) Export(command string, emit engine.Emit) {
	pieces := m.Key.Pieces(command, emit)
	for name, value := range m.All() {
		if m.hasValues() {
			pieces.Add(name, value)
		} else {
			pieces.Add(name)
		}
	}
	pieces.Flush()
}

// Encoding names the form as OBJECT ENCODING does.
func (m Map) Encoding() string {
	switch {
	case m.dict() != nil:
		return "hashtable"
	case m.Sorted():
		return "intset"
	}
	return "listpack"
}
