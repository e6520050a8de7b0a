package core

import (
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

// NumBuiltins is the number of entries with which the function table starts. The first
// calls a Go function. Each other is the common case of one, and falls back on it.
const NumBuiltins = 25

// GoFunction is the first entry of the function table.
const GoFunction = 0

// IpairsStep names the function that ipairs returns, which is in no library.
const IpairsStep = "ipairs.step"

// builtins lists the fast paths by the name of their library function, with the least and most
// arguments that they handle. A library that has a function of such a name must mean Lua's.
var builtins = [NumBuiltins - 1]struct {
	routine     *Routine
	least, most int
	body        func(builtin)
}{
	{shared(Replay, LuaSignature), 0, heap.StackSize, builtin.replay},
	{shared("assert", LuaSignature), 1, 2, builtin.assert},
	{shared("next", LuaSignature), 1, 2, builtin.next},
	{shared(IpairsStep, LuaSignature), 2, 2, builtin.ipairsStep},
	{shared("rawget", LuaSignature), 2, 2, builtin.rawGet},
	{shared("select", LuaSignature), 1, heap.StackSize, builtin.selectArgs},
	{shared("setmetatable", LuaSignature), 2, 2, builtin.setMetatable},
	{shared("tonumber", LuaSignature), 1, 1, builtin.toNumber},
	{shared("tostring", LuaSignature), 1, 1, builtin.toString},
	{shared("type", LuaSignature), 1, 1, builtin.typeName},
	{shared("unpack", LuaSignature), 1, 1, builtin.unpack},
	{shared("table.insert", LuaSignature), 2, 2, builtin.insert},
	{shared("table.remove", LuaSignature), 1, 1, builtin.remove},
	{shared("table.getn", LuaSignature), 1, 1, builtin.getn},
	{shared(Quicksort, LuaSignature), 3, 3, builtin.quicksort},
	{shared("string.byte", LuaSignature), 1, 3, builtin.stringByte},
	{shared("string.char", LuaSignature), 1, maxScannedHere, builtin.stringChar},
	{shared("string.len", LuaSignature), 1, 1, builtin.stringLen},
	{shared("string.sub", LuaSignature), 2, 3, builtin.stringSub},
	{shared("string.rep", LuaSignature), 2, 2, builtin.stringRep},
	{shared("string.lower", LuaSignature), 1, 1, builtin.stringLower},
	{shared("string.upper", LuaSignature), 1, 1, builtin.stringUpper},
	{shared("string.find", LuaSignature), 2, 4, builtin.stringFind},
	{shared(MapBatch, LuaSignature), 3, 3, builtin.mapBatch},
}

// Builtin returns the routine that a library function starts in, and its index in the function table.
func Builtin(name string) (r *Routine, code uint32) {
	for i, b := range builtins {
		if b.routine.Name == name {
			return b.routine, uint32(i + 1)
		}
	}
	return HostCall, GoFunction
}

// A builtin is a fast path being written. It branches to slow before it has changed anything.
type builtin struct {
	routine
	fp, count wasm.Var
	slow      wasm.Label
}

func (b *builder) defineBuiltins() []wasm.Callee {
	var f builtin
	table := []wasm.Callee{GoFunction: b.Routine(HostCall)}
	for _, entry := range builtins {
		f.routine = b.define(entry.routine, &f.fp, &f.count)
		f.Block(func(slow wasm.Label) {
			f.slow = slow
			f.Do(f.fp.Load(i64, FrameArgs+2*heap.Word))
			f.Pin(f.fp)
			f.BrIf(slow, f.count.Sub(entry.least).GtU(entry.most-entry.least))
			entry.body(f)
		})
		f.jump(HostCall, f.fp, f.count)
		table = append(table, f.Callee)
	}
	return table
}

// arg returns argument i, counted from 0, which must be present.
func (f builtin) arg(i int) wasm.Expr { return f.fp.Load(i64, FrameArgs+i*heap.Word) }

func (f builtin) optional(i int, fallback heap.Value) wasm.Var {
	return f.Let(f.count.Gt(i).Select(f.arg(i), fallback))
}

// object returns the address of argument i.
func (f builtin) object(i, tag int) wasm.Var {
	v := f.Let(f.arg(i))
	f.BrIf(f.slow, IsNot(v.Expr, tag))
	return f.Let(v.Low())
}

// integer returns a value that is a whole number of 32 bits.
func (f builtin) integer(v wasm.Expr) wasm.Var {
	n := f.Let(v.As(f64).Add(Rounder).As(i64).Low())
	f.BrIf(f.slow, FromInt(n.Expr).Ne(v))
	return n
}

// list returns the length of a table that is a plain array.
func (f builtin) list(t wasm.Var) wasm.Var {
	f.BrIf(f.slow, t.Load(i32, heap.TableFlags).Ne(0))
	return f.Let(t.Load(i32, heap.TableExtent))
}

func (f builtin) returnPair(first, second wasm.Operand) {
	f.Store(i64, f.fp, heap.Word, second)
	f.Return(first, 2)
}

func (f builtin) assert() {
	f.BrIf(f.slow, f.arg(0).GeU(heap.False))
	f.Store(i64, f.fp, heap.Word, f.optional(1, heap.Nil))
	f.Return(f.arg(0), f.count)
}

func (f builtin) next() {
	t, key := f.Header(f.object(0, heap.TagTable)), f.optional(1, heap.Nil)
	cursor, value := f.Let(I32(0)), f.Local(i64)
	f.Block(func(located wasm.Label) {
		f.BrIf(located, key.Eq(heap.Nil))
		index, inexact := f.ArrayIndex(key.Expr)
		f.Set(cursor, index.Low().Add(1))
		f.BrIf(located, InArray(t, index).And(inexact.IsZero()))
		entry, _ := f.find(t, key) // A key that is not in its canonical form is left to the host.
		f.BrIf(f.slow, entry.IsZero())
		f.Set(cursor, entry.Sub(t.Load(i32, heap.TableEntries)).Add(heap.InEntries+heap.EntrySize))
	})
	f.Block(func(done wasm.Label) {
		f.Step(t, cursor, key, value, done)
		f.burn(1)
		f.returnPair(key, value)
	})
	f.burn(1)
	f.Return(heap.Nil, 1)
}

func (f builtin) ipairsStep() {
	t := f.object(0, heap.TagTable)
	key := f.Let(f.integer(f.arg(1)).ToFloat().Add(1).As(i64))
	value := f.Let(f.Run(RawGet, t, key))
	f.ReturnIf(value.Eq(heap.Nil), heap.Nil, 0)
	f.returnPair(key, value)
}

func (f builtin) rawGet() { f.Return(f.Run(RawGet, f.object(0, heap.TagTable), f.arg(1)), 1) }

func (f builtin) selectArgs() {
	f.If(Is(f.arg(0), heap.TagString), func() {
		f.BrIf(f.slow, f.arg(0).Low().Load(i32, heap.StringLength).IsZero())
		f.BrIf(f.slow, f.arg(0).Low().Load8(heap.StringBytes).Ne(int('#')))
		f.Return(FromInt(f.count.Sub(1)), 1)
	})
	n := f.integer(f.arg(0))
	f.BrIf(f.slow, n.Sub(1).GeU(f.count))
	f.jump(Results, f.fp, Slot(f.fp.Expr, n.Expr).Add(FrameArgs), f.count.Sub(n))
}

func (f builtin) setMetatable() {
	t, meta := f.writable(f.arg(0), f.slow), f.object(1, heap.TagTable)
	f.BrIf(f.slow, t.Load(i32, heap.TableMeta).Ne(0))
	f.Store(i32, t, heap.TableMeta, meta)
	f.Return(f.arg(0), 1)
}

func (f builtin) toNumber() { f.Return(f.Run(ToNumber, f.arg(0)), 1) }

func (f builtin) toString() {
	f.ReturnIf(Is(f.arg(0), heap.TagString), f.arg(0), 1)
	f.BrIf(f.slow, IsNumber(f.arg(0)).IsZero())
	f.Return(f.Run(numberText, f.arg(0)), 1)
}

func (f builtin) typeName() { f.Return(f.Run(TypeName, f.arg(0)), 1) }

func (f builtin) unpack() {
	const most = 256 // Longer lists are rare, and the host knows their limit.
	t := f.object(0, heap.TagTable)
	n := f.list(t)
	f.BrIf(f.slow, n.GtU(most).Or(Slot(f.fp.Expr, n.Add(SpareSlots)).GtU(f.StackLimit)))
	f.jump(Results, f.fp, t.Load(i32, heap.TableArray), n)
}

func (f builtin) insert() {
	f.Do(f.Run(Append, f.writable(f.arg(0), f.slow), f.arg(1)))
	f.Return(heap.Nil, 0)
}

func (f builtin) remove() {
	t := f.writable(f.arg(0), f.slow)
	last := f.Let(f.list(t).Sub(1))
	f.BrIf(f.slow, last.Lt(0))
	f.Store(i32, t, heap.TableExtent, last)
	f.Return(Element(t, last.Expr).Load(i64, 0), 1)
}

func (f builtin) getn() { f.Return(FromInt(f.list(f.Header(f.object(0, heap.TagTable))).Expr), 1) }

// position returns argument i as a position in a string, counting from the end if it is negative.
func (f builtin) position(i, fallback int, length wasm.Expr) wasm.Var {
	n := f.integer(f.optional(i, heap.Int(fallback)).Expr)
	return f.Let(n.Lt(0).Select(n.Add(length).Add(1), n))
}

func (f builtin) stringLen() { f.Return(FromInt(lengthOf(f.object(0, heap.TagString).Expr)), 1) }

func (f builtin) stringSub() {
	s := f.object(0, heap.TagString)
	size := f.Let(lengthOf(s.Expr))
	first, last := f.position(1, 1, size.Expr), f.position(2, -1, size.Expr)
	start := f.Let(first.Gt(1).Select(first.Sub(1), 0))
	f.Set(last, last.Gt(size).Select(size.Expr, last))
	length := f.Let(last.Gt(start).Select(last.Sub(start), 0))
	f.BrIf(f.slow, length.GtU(shortString))
	result := f.newString(length)
	f.eachWord(length, func(offset wasm.Var) {
		// A word that ends with the last byte wanted is read, so that padding is shifted in.
		extra := f.Let(offset.Add(heap.Word).Sub(length))
		f.Set(extra, extra.Gt(0).Select(extra.Expr, 0))
		word := s.Add(start).Add(offset).Sub(extra).Load(i64, heap.StringBytes).ShrU(extra.Shl(3).Wide())
		f.Store(i64, result.Add(offset), heap.StringBytes, word)
	})
	f.Return(Box(heap.TagString, result.Expr), 1)
}
