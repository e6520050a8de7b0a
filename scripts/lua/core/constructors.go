package core

import (
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

func (b *builder) defineConstructors() {
	b.allocate()
	b.newTable()
	b.newList()
	b.seal()
	b.setList()
}

// allocate returns the address of size uninitialised bytes.
func (b *builder) allocate() {
	var size wasm.Var
	f := b.define(Allocate, &size)
	f.Return(f.Alloc(size))
}

// newTable returns the address of a table whose array, then entries, follow its
// header. The capacity is in bytes, and too small to need an index.
func (b *builder) newTable() {
	var size, capacity wasm.Var
	f := b.define(NewTable, &size, &capacity)
	entriesOffset := f.Let(size.Shl(3).Add(heap.TableHeader))
	t := f.Alloc(entriesOffset.Add(capacity))
	f.InitTable(t, size.Expr, entriesOffset.Expr, capacity.Expr)
	f.Return(t)
}

// newList returns the address of a table whose array is the count values at src.
func (b *builder) newList() {
	var src, count wasm.Var
	f := b.define(NewList, &src, &count)
	size := f.Let(count.Shl(3))
	t := f.Alloc(size.Add(heap.TableHeader))
	f.InitTable(t, count.Expr, I32(0), I32(0))
	f.Store(i32, t, heap.TableExtent, count)
	anyNil := f.Let(I32(0))
	f.eachWord(size, func(offset wasm.Var) {
		value := f.Let(src.Add(offset).Load(i64, 0))
		f.Store(i64, t.Add(offset), heap.TableHeader, value)
		f.Set(anyNil, anyNil.Or(value.Eq(heap.Nil)))
	})
	f.Rarely(anyNil.Ne(0), func() { f.Do(f.Run(Seal, t, count)) })
	f.Spend(count)
	f.Return(t)
}

// seal sets the extent and flags of a new table whose first count elements have been stored.
func (b *builder) seal() {
	var t, count wasm.Var
	f := b.define(Seal, &t, &count)
	extent, present := f.Let(I32(0)), f.Let(I32(0))
	f.eachWord(count.Shl(3), func(offset wasm.Var) {
		isSet := f.Let(t.Add(offset).Load(i64, heap.TableHeader).Ne(heap.Nil))
		f.Set(present, present.Add(isSet))
		f.Set(extent, isSet.Select(offset.ShrU(3).Add(1), extent))
	})
	f.Store(i32, t, heap.TableFlags, present.Ne(extent).Mul(heap.FlagHoles))
	f.Store(i32, t, heap.TableExtent, extent)
}

// setList stores the count values at src in a constructor's array, after its first elements.
func (b *builder) setList() {
	var t, first, src, count wasm.Var
	f := b.define(SetList, &t, &first, &src, &count)
	f.Rarely(first.Add(count).GtU(t.Load(i32, heap.TableSize)), func() { f.Do(f.Run(HostGrowArray, t, first.Add(count))) })
	f.eachWord(count.Shl(3), func(offset wasm.Var) {
		f.setElement(t, f.Let(first.Add(offset.ShrU(3))), f.Let(src.Add(offset).Load(i64, 0)))
	})
	f.Spend(count)
}
