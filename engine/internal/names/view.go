package names

import (
	"iter"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/internal/dict"
	"github.com/brinkcache/brink/engine/internal/packed"
	"github.com/brinkcache/brink/engine/internal/sample"
)

// A View reads names in any form. A set's values are empty. What it returns
// lasts until the next write to the key, or the end of the handler.
type View struct {
	packed packed.Strings // or integers
	dict   *dict.Dict
	stride int        // the packed strings for each name
	tx     *engine.Tx // lends the memory in which integers are spelled
}

// Sorted reports whether the names are all integers, and come in ascending order.
func (v View) Sorted() bool { return holdsIntegers(v.packed) }

func (v *View) integerAt(rank int) []byte { return v.tx.FormatInt(integers(v.packed).at(rank)) }

// Len returns the number of names.
func (v View) Len() int {
	if v.dict != nil {
		return v.dict.Len()
	}
	if v.Sorted() {
		return integers(v.packed).len()
	}
	return v.packed.Len() >> (v.stride - 1)
}

// Get returns a name's value, and whether the name is present.
func (v View) Get(name []byte) (value []byte, present bool) {
	if v.dict != nil {
		return v.dict.Get(name)
	}
	if v.Sorted() {
		_, present = integers(v.packed).find(name)
		return nil, present
	}
	at, _ := v.packed.Find(name, v.stride)
	if at >= 0 && v.stride > 1 {
		value, _ = v.packed.At(v.packed.Skip(at, 1))
	}
	return value, at >= 0
}

func (v *View) packedAt(at int) (name, value []byte, next int) {
	if name, next = v.packed.At(at); v.stride > 1 {
		value, next = v.packed.At(next)
	}
	return name, value, next
}

// All visits the names and their values.
func (v View) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) { v.each(yield) }
}

func (v View) each(yield func(name, value []byte) bool) {
	if v.dict != nil {
		for ref := range v.dict.All() {
			if !yield(v.dict.At(ref)) {
				return
			}
		}
	}
	if v.Sorted() {
		for rank := range v.Len() {
			if !yield(v.integerAt(rank), nil) {
				return
			}
		}
		return
	}
	for at := 0; at < len(v.packed); {
		name, value, next := v.packedAt(at)
		if !yield(name, value) {
			return
		}
		at = next
	}
}

// Sample visits the picks that a request asks for.
func (v View) Sample(request sample.Request, visit func(name, value []byte)) {
	if d := v.dict; d != nil {
		var walked dict.Ref
		next := func() dict.Ref {
			walked = d.Next(walked)
			return walked
		}
		sample.Pick(request, d.Len(), d.Random, next, func(ref dict.Ref) { visit(d.At(ref)) })
		return
	}
	if v.Sorted() {
		sample.Ranks(request, v.Len(), func(rank int) { visit(v.integerAt(rank), nil) })
		return
	}
	offsets := make([]uint16, 0, maxPackedMembers)
	for at := 0; at < len(v.packed); at = v.packed.Skip(at, v.stride) {
		offsets = append(offsets, uint16(at))
	}
	sample.Ranks(request, len(offsets), func(rank int) {
		name, value, _ := v.packedAt(int(offsets[rank]))
		visit(name, value)
	})
}

// Export emits the names, and a hash's values, as arguments of a command.
func (v View) Export(command string, emit engine.Emit) {
	pieces := engine.Pieces{Command: command, Emit: emit}
	for name, value := range v.All() {
		if v.stride > 1 {
			pieces.Add(name, value)
		} else {
			pieces.Add(name)
		}
	}
	pieces.Flush()
}

// Encoding names the form as OBJECT ENCODING does.
func (v View) Encoding() string {
	if v.dict != nil {
		return "hashtable"
	}
	if v.Sorted() {
		return "intset"
	}
	return "listpack"
}
