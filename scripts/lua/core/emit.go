package core

import (
	"math"

	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

// Rounder is added to a number of magnitude under 2^51 to leave the nearest integer in the low bits.
// That is several times faster than WebAssembly's own conversions, which must check for overflow.
const Rounder = 3.0 * (1 << 51)

// A Linkage is what code needs to reach the routines and globals of the run time.
type Linkage struct {
	// Routine returns the module's handle on a routine.
	Routine          func(*Routine) wasm.Callee
	Fuel, StackLimit wasm.Var
}

// Importer returns a function that imports each routine into m when it is first asked for.
func Importer(m *wasm.Module) func(*Routine) wasm.Callee {
	imported := map[*Routine]wasm.Callee{}
	return func(r *Routine) wasm.Callee {
		callee, ok := imported[r]
		if !ok {
			callee = m.ImportFunc(r.Module, r.Name, r.Signature)
			imported[r] = callee
		}
		return callee
	}
}

// An Emitter writes one function. Its methods are the code that
// the shared module's routines and the fast paths inside scripts have in common.
type Emitter struct {
	*wasm.Func
	*Linkage
}

// Run returns a call of a routine.
func (e Emitter) Run(r *Routine, args ...wasm.Operand) wasm.Expr { return e.Routine(r).Call(args...) }

// I32 returns a constant.
func I32(x wasm.Operand) wasm.Expr { return wasm.Const(i32, x) }

// I64 returns a constant, such as a heap.Value.
func I64(x wasm.Operand) wasm.Expr { return wasm.Const(i64, x) }

// Tag returns the high half of a value.
func Tag(v wasm.Expr) wasm.Expr { return v.ShrU(32).Low() }

// Is tests whether a value has the given tag.
func Is(v wasm.Expr, tag int) wasm.Expr { return v.Shr(32).Low().Add(-int(int32(tag))).IsZero() }

// IsNot tests whether a value lacks the given tag.
func IsNot(v wasm.Expr, tag int) wasm.Expr { return v.Shr(32).Low().Add(-int(int32(tag))).Ne(0) }

// IsNumber tests whether a value is a number.
func IsNumber(v wasm.Expr) wasm.Expr { return v.LtU(heap.FirstBoxed) }

// Box returns the value with the given tag and address.
func Box(tag uint32, addr wasm.Expr) wasm.Expr { return addr.Wide().Or(heap.Box(tag, 0)) }

// FromInt returns a signed i32 as a value.
func FromInt(n wasm.Expr) wasm.Expr { return n.ToFloat().As(i64) }

// Whole returns a whole f64 of magnitude under 2^51 as an i64.
func Whole(x wasm.Expr) wasm.Expr { return x.Add(Rounder).As(i64).Sub(math.Float64bits(Rounder)) }

// Slot returns the address of element i of an array of values.
func Slot(array, i wasm.Expr) wasm.Expr { return array.Add(i.Shl(3)) }

// ArrayIndex returns key-1 as an i64, which is out of any array's range unless key is a
// positive number, and a test that is true if key had a fraction or was not a number.
func (e Emitter) ArrayIndex(key wasm.Expr) (index wasm.Var, inexact wasm.Expr) {
	rounded := e.Let(key.As(f64).Add(Rounder))
	return e.Let(rounded.As(i64).Sub(math.Float64bits(Rounder) + 1)), rounded.Sub(Rounder).Ne(key.As(f64))
}

// InArray tests whether an index from ArrayIndex is below the extent of the table t.
func InArray(t, index wasm.Var) wasm.Expr { return index.LtU(t.Load(i32, heap.TableExtent).Wide()) }

// Element returns the address of an element of the table t, given an i32 index.
func Element(t wasm.Var, i wasm.Expr) wasm.Expr { return Slot(t.Load(i32, heap.TableArray), i) }

// Checked returns an address with size bytes from there on checked against the bounds of memory. To the
// end of the current construct, but not in a loop that starts later, accesses to them need no check.
func (e Emitter) Checked(addr wasm.Operand, size int) wasm.Var {
	v := e.Let(addr)
	e.Do(v.Load8(size - 1))
	e.Pin(v)
	return v
}

// Header returns the Checked address of a table.
func (e Emitter) Header(table wasm.Operand) wasm.Var { return e.Checked(table, heap.TableHeader) }

// Registers returns the Checked address to which those of the heap's registers are offsets.
func (e Emitter) Registers() wasm.Var { return e.Checked(I32(0), heap.PostponedStart) }

// HintedEntry returns the entry of the table t that holds the
// interned string key, if it is where its hint says; else it branches to miss.
func (e Emitter) HintedEntry(t wasm.Var, key, keyAddr wasm.Expr, miss wasm.Label) wasm.Var {
	hint := e.Let(keyAddr.Load16(heap.StringHint))
	e.BrIf(miss, hint.GeU(t.Load(i32, heap.TableUsed)))
	entry := e.Let(t.Load(i32, heap.TableEntries).Add(hint))
	e.Do(entry.Load(i64, heap.EntryValue))
	e.BrIf(miss, entry.Load(i64, 0).Ne(key))
	return entry
}

// Alloc returns the address of size uninitialised bytes.
func (e Emitter) Alloc(size wasm.Operand) wasm.Var {
	registers := e.Let(I32(0))
	end := e.Let(registers.Load(i32, heap.RegWindowEnd))
	addr := e.Let(registers.Load(i32, heap.RegFree))
	free := e.Let(addr.Add(size))
	e.IfElse(free.LeU(end),
		func() { e.Store(i32, registers, heap.RegFree, free) },
		func() { e.Set(addr, e.Run(HostAlloc, size)) })
	return addr
}

// InitTable writes the header of an empty table whose array and entries follow it.
func (e Emitter) InitTable(t wasm.Var, size, entriesOffset, capacity wasm.Expr) {
	e.Store(i64, t, heap.TableCapacity, capacity.Wide())
	e.Store(i64, t, heap.TableEntries, t.Add(entriesOffset).Wide())
	e.Store(i64, t, heap.TableSize, size.Wide())
	e.Store(i64, t, heap.TableArray, t.Add(heap.TableHeader).Wide())
}

// Spend takes fuel and returns what is left. Code that finds it negative must call the host.
func (e Emitter) Spend(fuel wasm.Operand) wasm.Var {
	left := e.Let(e.Fuel.Sub(fuel))
	e.Set(e.Fuel, left)
	return left
}

// Step moves a heap.Cursor over the table t to the next pair, or branches to done.
func (e Emitter) Step(t, cursor, key, value wasm.Var, done wasm.Label) {
	e.Block(func(found wasm.Label) {
		e.Loop(func(again wasm.Label) {
			e.Do(t.Load(i32, heap.TableFlags))
			e.IfElse(cursor.LtU(t.Load(i32, heap.TableExtent)), func() {
				e.Set(value, Element(t, cursor.Expr).Load(i64, 0))
				e.Set(cursor, cursor.Add(1))
				e.Set(key, FromInt(cursor.Expr))
			}, func() {
				offset := e.Let(cursor.Lt(0).Select(cursor.Sub(heap.InEntries), 0))
				e.BrIf(done, offset.GeU(t.Load(i32, heap.TableUsed)))
				entry := e.Let(t.Load(i32, heap.TableEntries).Add(offset))
				e.Set(value, entry.Load(i64, heap.EntryValue))
				e.Set(key, entry.Load(i64, 0))
				e.Set(cursor, offset.Add(heap.InEntries+heap.EntrySize))
			})
			e.BrIf(found, value.Ne(heap.Nil))
			e.Spend(2)
			e.Br(again)
		})
	})
}

// Operate returns a op b for two numbers; unary minus ignores b.
func (e Emitter) Operate(op Event, a, b wasm.Expr) wasm.Expr {
	switch op {
	case EventAdd:
		return a.Add(b)
	case EventSub:
		return a.Sub(b)
	case EventMul:
		return a.Mul(b)
	case EventDiv:
		return a.Div(b)
	case EventMod:
		return a.Sub(a.Div(b).Floor().Mul(b))
	case EventPow:
		return e.Run(HostPow, a, b)
	}
	return a.Neg()
}
