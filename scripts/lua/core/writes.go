package core

import (
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

// maxDoubledArray is the largest array that is regrown here; for more, Go's copy pays for the host call.
const maxDoubledArray = 32

func (b *builder) defineWrites() {
	b.set()
	b.setField()
	b.setInherited()
	b.rawSet()
	b.growTable()
	b.append()
}

// writable returns the address of a table, or branches to slow if object is not one or is read-only.
func (f routine) writable(object wasm.Expr, slow wasm.Label) wasm.Var {
	f.BrIf(slow, IsNot(object, heap.TagTable))
	f.BrIf(slow, object.Low().LtU(f.Libraries.End()))
	return f.Header(object.Low())
}

// set does object[key] = value.
func (b *builder) set() {
	var object, key, value, fp, site wasm.Var
	f := b.define(Set, &object, &key, &value, &fp, &site)
	f.Block(func(slow wasm.Label) {
		t := f.writable(object.Expr, slow)
		f.Block(func(other wasm.Label) { // A field that has just been read is where its hint says.
			f.BrIf(other, IsNot(key.Expr, heap.TagString))
			f.BrIf(other, t.Load(i32, heap.TableMeta).Ne(0))
			interned := f.Let(key.Low().Load(i32, heap.StringInterned))
			f.BrIf(other, interned.IsZero())
			f.Store(i64, f.HintedEntry(t, Box(heap.TagString, interned.Expr), interned.Expr, other), heap.EntryValue, value)
			f.Return()
		})
		f.BrIf(slow, key.Eq(heap.Nil))
		f.If(IsNumber(key.Expr), func() { f.BrIf(slow, key.As(f64).Ne(key.As(f64))) })
		f.jumpIf(t.Load(i32, heap.TableMeta).IsZero(), rawSet, t, key, value)
		f.jump(setInherited, object, key, value, fp, site)
	})
	f.jump(HostSet, object, key, value, fp, site)
}

// setField is set for an interned string.
func (b *builder) setField() {
	var object, key, value, fp, site wasm.Var
	f := b.define(SetField, &object, &key, &value, &fp, &site)
	f.Block(func(slow wasm.Label) {
		t := f.writable(object.Expr, slow)
		f.Block(func(absent wasm.Label) {
			entry := f.findField(t, key, absent)
			f.BrIf(absent, entry.Load(i64, heap.EntryValue).Eq(heap.Nil))
			f.Store(i64, entry, heap.EntryValue, value)
			f.Return()
		})
		f.jumpIf(t.Load(i32, heap.TableMeta).IsZero(), rawSet, t, key, value)
		f.jump(setInherited, object, key, value, fp, site)
	})
	f.jump(HostSet, object, key, value, fp, site)
}

// setInherited is set for a valid key of a writable table that has a metatable.
func (b *builder) setInherited() {
	var object, key, value, fp, site wasm.Var
	f := b.define(setInherited, &object, &key, &value, &fp, &site)
	handler := f.Let(f.Run(findHandler, object, f.Events[EventNewIndex]))
	f.jumpIf(handler.Eq(heap.Nil), rawSet, object.Low(), key, value)
	f.jumpIf(f.Run(RawGet, object.Low(), key).Ne(heap.Nil), rawSet, object.Low(), key, value)
	f.jumpIf(IsNot(handler.Expr, heap.TagFunction), HostSet, object, key, value, fp, site)
	f.Do(f.callWith(fp, site, handler, object, key, value))
}

func (f routine) setFlag(t wasm.Var, flag wasm.Operand) {
	f.Store(i32, t, heap.TableFlags, t.Load(i32, heap.TableFlags).Or(flag))
}

// rawSet is heap.Heap.Set.
func (b *builder) rawSet() {
	var table, key, value wasm.Var
	f := b.define(rawSet, &table, &key, &value)
	t := f.Header(table)
	f.IfElse(Is(key.Expr, heap.TagString), func() { f.internInPlace(key) }, func() {
		f.Block(func(elsewhere wasm.Label) {
			index, inexact := f.ArrayIndex(key.Expr)
			f.BrIf(elsewhere, index.GeU(t.Load(i32, heap.TableSize).Wide()))
			f.BrIf(elsewhere, inexact)
			f.setElement(t, f.Let(index.Low()), value)
			f.Return()
		})
		f.Set(key, unsignedZero(key.Expr))
	})
	entry, slot := f.find(t, key)
	f.If(entry.IsZero(), func() {
		used := f.Let(t.Load(i32, heap.TableUsed))
		f.jumpIf(used.Eq(t.Load(i32, heap.TableCapacity)), growTable, t, key, value)
		f.Set(entry, t.Load(i32, heap.TableEntries).Add(used))
		f.Store(i32, t, heap.TableUsed, used.Add(heap.EntrySize))
		f.Store(i64, entry, 0, key)
		f.setFlag(t, IsNumber(key.Expr).Mul(heap.FlagNumberKeys))
		f.If(slot.Ne(0), func() { f.Store(i32, slot, 0, entry) })
	})
	f.Store(i64, entry, heap.EntryValue, value)
}

// setElement stores within the size of an array, and keeps its extent and flags true.
func (f routine) setElement(t, at, value wasm.Var) {
	extent := f.Let(t.Load(i32, heap.TableExtent))
	f.Store(i64, Element(t, at.Expr), 0, value)
	f.IfElse(value.Ne(heap.Nil), func() {
		f.If(at.GeU(extent), func() {
			f.Store(i32, t, heap.TableExtent, at.Add(1))
			f.While(extent.LtU(at), func() {
				f.setFlag(t, heap.FlagHoles)
				f.Store(i64, Element(t, extent.Expr), 0, heap.Nil)
				f.Set(extent, extent.Add(1))
			})
		})
	}, func() {
		f.IfElse(at.Add(1).Eq(extent),
			func() { f.Store(i32, t, heap.TableExtent, at) },
			func() { f.setFlag(t, at.LtU(extent).Mul(heap.FlagHoles)) })
	})
}

// growTable is rawSet for a new key when the entries are all taken. It doubles one part
// of a small and regular table, where that is what the host's full count of keys would do.
func (b *builder) growTable() {
	var table, key, value wasm.Var
	f := b.define(growTable, &table, &key, &value)
	t := f.Header(table)
	size, capacity := f.Let(t.Load(i32, heap.TableSize)), f.Let(t.Load(i32, heap.TableCapacity))
	// regrow moves one part to twice the room, and returns the address of its first free byte.
	regrow := func(field int, bytes wasm.Expr, least int) wasm.Var {
		addr := f.Alloc(f.Let(bytes.IsZero().Select(I32(least), bytes.Shl(1))))
		f.copyWords(addr.Expr, t.Load(i32, field), bytes)
		f.Store(i32, t, field, addr)
		return f.Let(addr.Add(bytes))
	}
	f.Block(func(slow wasm.Label) {
		f.BrIf(slow, t.Load(i32, heap.TableFlags).Or(size.Xor(t.Load(i32, heap.TableExtent))).Or(size.And(size.Sub(1))))
		f.If(IsNumber(key.Expr), func() {
			f.BrIf(slow, key.Ne(FromInt(size.Add(1))).Or(size.GtU(maxDoubledArray)).Or(value.Eq(heap.Nil)))
			f.Store(i32, t, heap.TableSize, size.Shl(1).Or(size.IsZero()))
			f.Store(i32, t, heap.TableExtent, size.Add(1))
			f.Store(i64, regrow(heap.TableArray, size.Shl(3), heap.Word), 0, value)
			f.Return()
		})
		f.BrIf(slow, capacity.GeU(heap.MaxUnindexed))
		f.Store(i32, t, heap.TableCapacity, capacity.IsZero().Select(I32(heap.EntrySize), capacity.Shl(1)))
		f.Store(i32, t, heap.TableUsed, capacity.Add(heap.EntrySize))
		entry := regrow(heap.TableEntries, capacity.Expr, heap.EntrySize)
		f.Store(i64, entry, heap.EntryValue, value)
		f.Store(i64, entry, 0, key)
		f.Return()
	})
	f.jump(HostRawSet, t, key, value)
}

// append does t[#t+1] = value for a writable table, without metamethods.
func (b *builder) append() {
	var t, value wasm.Var
	f := b.define(Append, &t, &value)
	f.Block(func(slow wasm.Label) {
		f.BrIf(slow, t.Load(i32, heap.TableFlags).Ne(0))
		extent := f.Let(t.Load(i32, heap.TableExtent))
		f.If(extent.GeU(t.Load(i32, heap.TableSize)), func() {
			f.jumpIf(t.Load(i32, heap.TableCapacity).IsZero(), growTable, t, FromInt(extent.Add(1)), value)
			f.Br(slow)
		})
		f.BrIf(slow, value.Eq(heap.Nil))
		f.Store(i32, t, heap.TableExtent, extent.Add(1))
		f.Store(i64, Element(t, extent.Expr), 0, value)
		f.Return()
	})
	f.jump(rawSet, t, f.Run(Length, Box(heap.TagTable, t.Expr), 0, 0).Add(1).As(i64), value)
}
