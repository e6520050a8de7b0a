package core

import (
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

// MaxChain bounds a chain of __index or __newindex tables, as in Lua 5.1.
const MaxChain = 100

func (b *builder) defineReads() {
	b.rawGet()
	b.get()
	b.getInherited()
	b.getField()
	b.findHandler()
	b.length()
}

// find is heap.Heap's search for the entry of a canonical key.
func (f routine) find(t, key wasm.Var) (entry, slot wasm.Var) {
	entries, capacity := f.Let(t.Load(i32, heap.TableEntries)), f.Let(t.Load(i32, heap.TableCapacity))
	entry, slot = f.Let(entries), f.Let(I32(0))
	f.Block(func(done wasm.Label) {
		f.If(capacity.LeU(heap.MaxUnindexed), func() {
			end := f.Let(entries.Add(t.Load(i32, heap.TableUsed)))
			f.While(entry.LtU(end), func() {
				f.BrIf(done, entry.Load(i64, 0).Eq(key))
				f.Set(entry, entry.Add(heap.EntrySize))
			})
			f.Set(entry, 0)
			f.Br(done)
		})
		i := f.Let(f.mix(key.Expr).Low())
		f.Loop(func(again wasm.Label) {
			f.Set(slot, entries.Add(capacity).Add(i.And(capacity.ShrU(1).Sub(4))))
			f.Set(entry, slot.Load(i32, 0))
			f.BrIf(done, entry.IsZero())
			f.Set(i, i.Add(4))
			f.BrIf(again, entry.Load(i64, 0).Ne(key))
		})
	})
	return entry, slot
}

// findField returns the entry of an interned string, or branches to absent. It keeps the key's hint.
func (f routine) findField(t, key wasm.Var, absent wasm.Label) wasm.Var {
	entry, keyAddr := f.Local(i32), f.Checked(key.Low(), heap.StringBytes)
	f.Block(func(found wasm.Label) {
		f.Block(func(miss wasm.Label) {
			f.Set(entry, f.HintedEntry(t, key.Expr, keyAddr.Expr, miss))
			f.Br(found)
		})
		searched, _ := f.find(t, key)
		f.BrIf(absent, searched.IsZero())
		f.Set(entry, searched)
		f.Store16(keyAddr, heap.StringHint, entry.Sub(t.Load(i32, heap.TableEntries)))
	})
	return entry
}

// field returns t[key] for an interned string, without metamethods.
func (f routine) field(t, key wasm.Var) wasm.Var {
	value := f.Let(I64(heap.Nil))
	f.Block(func(absent wasm.Label) { f.Set(value, f.findField(t, key, absent).Load(i64, heap.EntryValue)) })
	return value
}

func unsignedZero(key wasm.Expr) wasm.Expr { return key.Eq(uint64(1<<63)).Select(I64(0), key) }

func (f routine) internInPlace(key wasm.Var) {
	interned := f.Let(key.Low().Load(i32, heap.StringInterned))
	f.IfElse(interned.Ne(0),
		func() { f.Set(key, Box(heap.TagString, interned.Expr)) },
		func() { f.Set(key, f.Run(intern, key)) })
}

// rawGet returns t[key], without metamethods.
func (b *builder) rawGet() {
	var table, key wasm.Var
	f := b.define(RawGet, &table, &key)
	f.returnRaw(f.Header(table), key)
}

func (f routine) returnRaw(t, key wasm.Var) {
	f.If(Is(key.Expr, heap.TagString), func() {
		f.ReturnIf(t.Load(i32, heap.TableUsed).IsZero(), heap.Nil)
		f.internInPlace(key)
		f.Return(f.field(t, key))
	})
	f.Block(func(elsewhere wasm.Label) {
		index, inexact := f.ArrayIndex(key.Expr)
		f.BrIf(elsewhere, InArray(t, index).IsZero())
		f.BrIf(elsewhere, inexact)
		f.Return(Element(t, index.Low()).Load(i64, 0))
	})
	entry, _ := f.find(t, f.Let(unsignedZero(key.Expr)))
	f.ReturnIf(entry.IsZero(), heap.Nil)
	f.Return(entry.Load(i64, heap.EntryValue))
}

// inherit returns object[key], following __index from table to table. Lookup reads one table.
func (f routine) inherit(object, key, fp, site wasm.Var, lookup func(t wasm.Var) wasm.Var) {
	holder, steps, meta := f.Let(object), f.Let(I32(MaxChain)), f.Local(i32)
	f.Block(func(slow wasm.Label) {
		f.Loop(func(again wasm.Label) {
			f.IfElse(Is(holder.Expr, heap.TagTable), func() {
				t := f.Header(holder.Low())
				value := lookup(t)
				f.ReturnIf(value.Ne(heap.Nil), value)
				f.Set(meta, t.Load(i32, heap.TableMeta))
				f.ReturnIf(meta.IsZero(), heap.Nil)
			}, func() {
				f.BrIf(slow, IsNot(holder.Expr, heap.TagString))
				f.Set(meta, f.StringMeta.Addr())
			})
			handler := f.field(f.Header(meta), f.Let(I64(f.Events[EventIndex])))
			f.ReturnIf(handler.Eq(heap.Nil), heap.Nil)
			f.jumpIf(Is(handler.Expr, heap.TagFunction), callHandler, handler, holder, key, fp, site)
			f.Set(holder, handler)
			f.Set(steps, steps.Sub(1))
			f.BrIf(again, steps.Ne(0))
		})
	})
	f.jump(HostGet, object, key, fp, site)
}

// get returns object[key].
func (b *builder) get() {
	var object, key, fp, site wasm.Var
	f := b.define(Get, &object, &key, &fp, &site)
	f.If(Is(object.Expr, heap.TagTable), func() {
		t := f.Header(object.Low())
		f.If(t.Load(i32, heap.TableMeta).IsZero(), func() { f.returnRaw(t, key) })
	})
	f.jump(getInherited, object, key, fp, site)
}

// getInherited is get for an object that may have a metatable.
func (b *builder) getInherited() {
	var object, key, fp, site wasm.Var
	f := b.define(getInherited, &object, &key, &fp, &site)
	f.inherit(object, key, fp, site, func(t wasm.Var) wasm.Var { return f.Let(f.Run(RawGet, t, key)) })
}

// getField is get for an interned string.
func (b *builder) getField() {
	var object, key, fp, site wasm.Var
	f := b.define(GetField, &object, &key, &fp, &site)
	f.inherit(object, key, fp, site, func(t wasm.Var) wasm.Var { return f.field(t, key) })
}

// findHandler returns what the metatable of a table has under an event's key, or nil.
func (b *builder) findHandler() {
	var object, event wasm.Var
	f := b.define(findHandler, &object, &event)
	f.ReturnIf(IsNot(object.Expr, heap.TagTable), heap.Nil)
	meta := f.Let(object.Low().Load(i32, heap.TableMeta))
	f.ReturnIf(meta.IsZero(), heap.Nil)
	f.Return(f.field(f.Header(meta), event))
}

// length returns #value.
func (b *builder) length() {
	var value, fp, site wasm.Var
	f := b.define(Length, &value, &fp, &site)
	f.ReturnIf(Is(value.Expr, heap.TagString), value.Low().Load(i32, heap.StringLength).ToFloat())
	f.Block(func(slow wasm.Label) {
		f.BrIf(slow, IsNot(value.Expr, heap.TagTable))
		t := f.Let(value.Low())
		flags := f.Let(t.Load(i32, heap.TableFlags))
		extent, size := f.Let(t.Load(i32, heap.TableExtent)), f.Let(t.Load(i32, heap.TableSize))
		f.ReturnIf(flags.IsZero(), extent.ToFloat())
		f.ReturnIf(flags.Eq(heap.FlagNumberKeys).And(extent.LtU(size)), extent.ToFloat())
		f.BrIf(slow, flags.Ne(heap.FlagHoles))

		// The last slot is tried first; then a border is bisected between present and absent.
		present, absent, middle := f.Let(I32(0)), f.Let(size.Add(1)), f.Let(size)
		f.While(absent.Sub(present).Gt(1), func() {
			isSet := f.Let(middle.LeU(extent).And(Element(t, middle.Sub(1)).Load(i64, 0).Ne(heap.Nil)))
			f.Set(present, isSet.Select(middle.Expr, present))
			f.Set(absent, isSet.Select(absent.Expr, middle))
			f.Set(middle, present.Add(absent).ShrU(1))
		})
		f.Return(present.ToFloat())
	})
	f.jump(HostLength, value, fp, site)
}
