package command

import (
	"math"

	"github.com/brinkcache/brink/engine"
)

// A Builder is an engine.Reply that makes Values. The zero value is ready.
type Builder struct {
	// Values has each finished value that is not inside another.
	Values []Value

	open []aggregate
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
		v, *a = Value{kind: a.kind, more: a.items}, aggregate{}
		b.open = b.open[:last]
	}
	b.Values = append(b.Values, v)
}

func (b *Builder) begin(kind Kind, length int) {
	if length == 0 {
		b.add(Value{kind: kind, more: []Value{}})
	} else {
		b.open = append(b.open, aggregate{kind, make([]Value, 0, length)})
	}
}

// These methods implement engine.Reply.

func (b *Builder) Null()           { b.add(Value{}) }
func (b *Builder) NullArray()      { b.Null() }
func (b *Builder) Bool(value bool) { b.add(Value{kind: Bool, number: engine.OneIf(value)}) }
func (b *Builder) Int(value int64) { b.add(Value{kind: Int, number: value}) }
func (b *Builder) Double(value float64) {
	b.add(Value{kind: Float, number: int64(math.Float64bits(value))})
}
func (b *Builder) BigNumber(digits []byte)        { b.Bulk(digits) }
func (b *Builder) Status(text string)             { b.BulkString(text) }
func (b *Builder) Error(message string)           { b.add(Fail(engine.Error([]byte(message)))) }
func (b *Builder) Bulk(value []byte)              { b.add(Value{kind: Text, text: string(value)}) }
func (b *Builder) BulkString(value string)        { b.Bulk([]byte(value)) } // The string may be a view.
func (b *Builder) Verbatim(_ string, text []byte) { b.Bulk(text) }
func (b *Builder) Array(length int)               { b.begin(List, length) }
func (b *Builder) Set(length int)                 { b.begin(List, length) }
func (b *Builder) Map(pairs int)                  { b.begin(Map, 2*pairs) }
func (b *Builder) Push(length int)                { b.begin(List, length) }
func (b *Builder) Protocol() int                  { return 3 }

// Play writes a value to a Reply.
func (v Value) Play(out engine.Reply) {
	items, _ := v.more.([]Value)
	switch v.kind {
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
