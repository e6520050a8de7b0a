package core

import (
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

func (b *builder) defineConstructors() {
	b.newClosure()
	b.newCell()
	b.newTable()
	b.seal()
	b.setList()
}

// newClosure returns the address of a closure whose upvalues the caller fills.
func (b *builder) newClosure() {
	var code, count wasm.Var
	f := b.define(NewClosure, &code, &count)
	closure := f.Alloc(count.Shl(3).Add(heap.ClosureUpvalues))
	f.Store(i32, closure, heap.ClosureCount, count)
	f.Store(i32, closure, heap.ClosureCode, code)
	f.Return(closure)
}

// newCell returns the address of a cell that holds value.
func (b *builder) newCell() {
	var value wasm.Var
	f := b.define(NewCell, &value)
	cell := f.Alloc(heap.Word)
	f.Store(i64, cell, 0, value)
	f.Return(cell)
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
	f.If(first.Add(count).GtU(t.Load(i32, heap.TableSize)), func() {
		f.IfElse(t.Load(i32, heap.TableSize).Or(t.Load(i32, heap.TableFlags)).IsZero(), func() {
			f.Store(i32, t, heap.TableArray, f.Alloc(first.Add(count).Shl(3)))
			f.Store(i32, t, heap.TableSize, first.Add(count))
		}, func() {
			f.Do(f.Run(HostGrowArray, t, first.Add(count)))
		})
	})
	f.eachWord(count.Shl(3), func(offset wasm.Var) {
		f.setElement(t, f.Let(first.Add(offset.ShrU(3))), f.Let(src.Add(offset).Load(i64, 0)))
	})
	f.Spend(count)
}
