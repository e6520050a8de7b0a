package command

import (
	"math"
	"unsafe"

	"github.com/brinkcache/brink/engine"
)

// A Builder is an engine.Reply that makes Values. The zero value is ready.
type Builder struct {
	// Values has each finished value that is not inside another.
	Values []Value

	open  []aggregate
	chunk []byte // what is left of it
}

type aggregate struct {
	kind  Kind
	items []Value // its capacity is the length that was announced
}

// Take removes the last finished value, and returns it. Without one it returns a null.
func (b *Builder) Take() (v Value) {
	if last := len(b.Values) - 1; last >= 0 {
		v, b.Values[last] = b.Values[last], Value{}
		b.Values = b.Values[:last]
	}
	return v
}

func (b *Builder) add(v Value) {
	for last := len(b.open) - 1; last >= 0; last-- {
		a := &b.open[last]
		if a.items = append(a.items, v); len(a.items) < cap(a.items) {
			return
		}
		v, *a = Value{shape: &shape{kind: a.kind, items: a.items}}, aggregate{}
		b.open = b.open[:last]
	}
	b.Values = append(b.Values, v)
}

// Strings of up to shortBytes share allocations of chunkBytes, which is the most that keeping one can waste.
const shortBytes, chunkBytes = 64, 256

func (b *Builder) keep(text []byte) string {
	if len(text) == 0 || len(text) > shortBytes {
		return string(text)
	}
	if len(text) > len(b.chunk) {
		b.chunk = make([]byte, chunkBytes)
	}
	kept := unsafe.String(&b.chunk[0], copy(b.chunk, text))
	b.chunk = b.chunk[len(text):]
	return kept
}

func (b *Builder) begin(kind Kind, length int) {
	if length == 0 {
		b.add(Value{shape: &shape{kind: kind, items: []Value{}}})
	} else {
		b.open = append(b.open, aggregate{kind, make([]Value, 0, length)})
	}
}

// These methods implement engine.Reply.

func (b *Builder) Null()           { b.add(Value{}) }
func (b *Builder) NullArray()      { b.Null() }
func (b *Builder) Bool(value bool) { b.add(Value{shape: &boolShape, number: engine.OneIf(value)}) }
func (b *Builder) Int(value int64) { b.add(Value{shape: &intShape, number: value}) }
func (b *Builder) Double(value float64) {
	b.add(Value{shape: &floatShape, number: int64(math.Float64bits(value))})
}
func (b *Builder) BigNumber(digits []byte)        { b.Bulk(digits) }
func (b *Builder) Status(text string)             { b.BulkString(text) }
func (b *Builder) Error(message string)           { b.add(Fail(engine.Error([]byte(message)))) }
func (b *Builder) Bulk(value []byte)              { b.add(Value{shape: &textShape, text: b.keep(value)}) }
func (b *Builder) BulkString(value string)        { b.Bulk([]byte(value)) } // The string may be a view.
func (b *Builder) Verbatim(_ string, text []byte) { b.Bulk(text) }
func (b *Builder) Array(length int)               { b.begin(List, length) }
func (b *Builder) Set(length int)                 { b.begin(List, length) }
func (b *Builder) Map(pairs int)                  { b.begin(Map, 2*pairs) }
func (b *Builder) Push(length int)                { b.begin(List, length) }
func (b *Builder) Protocol() int                  { return 3 }

// Play writes a value to a Reply.
func (v Value) Play(out engine.Reply) {
	items := v.items()
	switch v.Kind() {
	case Null:
		out.Null()
	case Failure:
		out.Error(v.Err().Error())
	case Text:
		out.BulkString(v.text)
	case Int:
		out.Int(v.number)
	case Float:
		out.Double(math.Float64frombits(uint64(v.number)))
	case Bool:
		out.Bool(v.number != 0)
	case List:
		out.Array(len(items))
	case Map:
		out.Map(len(items) / 2)
	}
	for _, item := range items {
		item.Play(out)
	}
}
