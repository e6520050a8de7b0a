package scripts

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
	"github.com/brinkcache/brink/scripts/lua"
)

// A valueBuilder is the engine.Reply that turns a command's reply into a Lua
// value, by Redis's rules for the protocol that the script chose.
//
// Making a value panics if the run passes a limit. That must not cut a handler
// short in the middle of a write, so the panic is held until finish.
type valueBuilder struct {
	worker *worker
	result lua.Value
	stop   any

	// Under RESP2 there are only arrays, and no nils, so each can be put in its place before it is filled.
	slots lua.Slots   // of the innermost array
	outer []lua.Slots // of those around it that are not full

	open []aggregate // under RESP3
}

// An aggregate is a table that is being filled.
type aggregate struct {
	table          lua.Value
	wrapper        int // nameMap, nameSet or noWrapper
	filled, length int
	key            lua.Value // of a map, until its value comes
}

// noWrapper marks an array.
const noWrapper = -1

func (b *valueBuilder) start() engine.Reply {
	b.open, b.outer, b.slots, b.result = b.open[:0], b.outer[:0], lua.Slots{}, lua.Nil
	return b
}

func (b *valueBuilder) finish() lua.Value {
	if stop := b.stop; stop != nil {
		b.stop = nil
		panic(stop)
	}
	return b.result
}

func (b *valueBuilder) holdPanic() {
	if stop := recover(); stop != nil {
		b.stop = stop
	}
}

// guard runs a step that may pass a limit.
func (b *valueBuilder) guard(step func()) {
	if b.stop == nil {
		defer b.holdPanic()
		step()
	}
}

// add makes the next value of the reply, and puts it in its place.
func (b *valueBuilder) add(value func(w *worker) lua.Value) {
	b.guard(func() { b.addMade(value(b.worker)) })
}

// addMade is add for a value that exists.
func (b *valueBuilder) addMade(v lua.Value) {
	switch last := len(b.outer) - 1; {
	case !b.slots.Full():
		b.worker.Fill(&b.slots, v)
	case last >= 0:
		b.slots, b.outer = b.outer[last], b.outer[:last]
		b.worker.Fill(&b.slots, v)
	case len(b.open) == 0:
		b.result = v
	default:
		b.guard(func() { b.place(v) })
	}
}

// place is addMade under RESP3.
func (b *valueBuilder) place(v lua.Value) {
	w := b.worker
	for len(b.open) > 0 {
		a := &b.open[len(b.open)-1]
		a.filled++
		switch {
		case a.wrapper == noWrapper:
			w.SetInt(a.table, a.filled, v)
		case a.wrapper == nameSet:
			w.Set(a.table, v, lua.True)
		case a.filled%2 == 1:
			a.key = v
		default:
			w.Set(a.table, a.key, v)
		}
		if a.filled < a.length {
			return
		}
		v, b.open = b.close(a), b.open[:len(b.open)-1]
	}
	b.result = v
}

func (b *valueBuilder) close(a *aggregate) lua.Value {
	if a.wrapper == noWrapper {
		return a.table
	}
	return b.worker.wrap(a.wrapper, a.table)
}

func (b *valueBuilder) aggregate(wrapper, length int) {
	switch {
	case b.worker.resp3:
		b.guard(func() { b.openTable(wrapper, length) })
	case b.worker.HasRoom(elementBytes * length):
		b.openArray(length)
	default:
		b.guard(func() { b.openArray(length) })
	}
}

func (b *valueBuilder) openArray(length int) {
	array, slots := b.worker.NewBlankArray(length)
	if b.addMade(array); !b.slots.Full() {
		b.outer = append(b.outer, b.slots)
	}
	b.slots = slots
}

func (b *valueBuilder) openTable(wrapper, length int) {
	a, size := aggregate{wrapper: wrapper, length: length}, 0
	if wrapper == noWrapper {
		size = length
	}
	if a.table = b.worker.NewTable(size, 0); length == 0 {
		b.place(b.close(&a))
	} else {
		b.open = append(b.open, a)
	}
}

// These methods implement engine.Reply.

func (b *valueBuilder) Array(length int) { b.aggregate(noWrapper, length) }
func (b *valueBuilder) Push(length int)  { b.aggregate(noWrapper, length) }
func (b *valueBuilder) Set(length int)   { b.aggregate(nameSet, length) }
func (b *valueBuilder) Map(pairs int)    { b.aggregate(nameMap, 2*pairs) }
func (b *valueBuilder) Int(value int64)  { b.addMade(lua.Number(float64(value))) }
func (b *valueBuilder) NullArray()       { b.Null() }

func (b *valueBuilder) Protocol() int { return 2 + int(engine.OneIf(b.worker.resp3)) }

func (b *valueBuilder) Null() {
	if b.worker.resp3 {
		b.addMade(lua.Nil)
	} else {
		b.addMade(lua.False)
	}
}

func (b *valueBuilder) Bool(value bool) {
	if b.worker.resp3 {
		b.addMade(lua.Bool(value))
	} else {
		b.Int(engine.OneIf(value))
	}
}

func (b *valueBuilder) Bulk(value []byte) {
	if w := b.worker; w.HasRoom(len(value)) {
		b.addMade(w.NewBytes(value))
		return
	}
	b.add(func(w *worker) lua.Value { return w.NewBytes(value) })
}

func (b *valueBuilder) BulkString(value string) {
	b.add(func(w *worker) lua.Value { return w.NewString(value) })
}

func (b *valueBuilder) Status(text string) {
	if w := b.worker; text == usualStatus && w.HasRoom(0) {
		b.addMade(w.wrap(nameOk, w.Name(nameUsualStatus)))
		return
	}
	b.add(func(w *worker) lua.Value { return w.wrap(nameOk, w.NewString(text)) })
}

func (b *valueBuilder) Error(message string) {
	b.add(func(w *worker) lua.Value { return w.errorTable(message) })
}

func (b *valueBuilder) Double(value float64) {
	b.add(func(w *worker) lua.Value {
		if w.resp3 {
			return w.wrap(nameDouble, lua.Number(value))
		}
		var text [number.MaxFloatLength]byte
		return w.NewBytes(number.AppendFloat(text[:0], value))
	})
}

func (b *valueBuilder) BigNumber(digits []byte) {
	b.add(func(w *worker) lua.Value {
		if w.resp3 {
			return w.wrap(nameBigNumber, w.NewBytes(digits))
		}
		return w.NewBytes(digits)
	})
}

func (b *valueBuilder) Verbatim(format string, text []byte) {
	b.add(func(w *worker) lua.Value {
		if !w.resp3 {
			return w.NewBytes(text)
		}
		verbatim := w.wrap(nameFormat, w.NewString(format))
		w.Set(verbatim, w.Name(nameString), w.NewBytes(text))
		return w.wrap(nameVerbatim, verbatim)
	})
}
