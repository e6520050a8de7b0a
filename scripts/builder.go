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
	open   []aggregate
	result lua.Value
	stop   any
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
	b.open, b.result = b.open[:0], lua.Nil
	return b
}

func (b *valueBuilder) finish() {
	if stop := b.stop; stop != nil {
		b.stop = nil
		panic(stop)
	}
}

func (b *valueBuilder) holdPanic() {
	if stop := recover(); stop != nil {
		b.stop = stop
	}
}

// add makes the next value of the reply, and puts it in its place.
func (b *valueBuilder) add(value func(w *worker) lua.Value) {
	if b.stop == nil {
		defer b.holdPanic()
		b.place(value(b.worker))
	}
}

// addMade is add for a value that exists.
func (b *valueBuilder) addMade(v lua.Value) {
	switch last := len(b.open) - 1; {
	case last < 0:
		b.result = v
	case b.worker.resp3:
		b.add(func(*worker) lua.Value { return v })
	case b.stop == nil: // Under RESP2 there are only arrays, which have room, and no nils.
		for ; last >= 0; last-- {
			a := &b.open[last]
			b.worker.Extend(a.table, v)
			if a.filled++; a.filled < a.length {
				return
			}
			v, b.open = a.table, b.open[:last]
		}
		b.result = v
	}
}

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
	if b.stop != nil {
		return
	}
	defer b.holdPanic()
	a := aggregate{wrapper: noWrapper, length: length}
	if wrapper != noWrapper && b.worker.resp3 {
		a.wrapper, a.table = wrapper, b.worker.NewTable(0, 0)
	} else {
		a.table = b.worker.NewTable(length, 0)
	}
	if length == 0 {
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
	if v, ok := b.worker.TryNewBytes(value); ok {
		b.addMade(v)
		return
	}
	b.add(func(w *worker) lua.Value { return w.NewBytes(value) })
}

func (b *valueBuilder) BulkString(value string) {
	b.add(func(w *worker) lua.Value { return w.NewString(value) })
}

func (b *valueBuilder) Status(text string) {
	b.add(func(w *worker) lua.Value {
		if text == usualStatus {
			return w.wrap(nameOk, w.Name(nameUsualStatus))
		}
		return w.wrap(nameOk, w.NewString(text))
	})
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
