package core

import (
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

// table.sort has a fast path because a comparator costs ten times more to call from Go than from
// here. Scripts can see the order of ties, so it makes Lua 5.1's comparisons and swaps exactly.

// The frame of a sort. Values that must outlive a call of the comparator are kept in it.
const (
	sortTable = FrameArgs + iota*heap.Word
	sortComparator
	sortFirst
	sortSecond

	// sortCallee is where the comparator's frame starts: far enough up to count the recursion here as depth.
	sortCallee = 4 * MinFrameSlots * heap.Word
	sortFrame  = sortCallee + SpareSlots*heap.Word

	comparisonFuel = 8
)

// sort takes a plain array with a comparator, or one of only numbers or only strings.
func (f builtin) sort() {
	t, comparator := f.writable(f.arg(0), f.slow), f.optional(1, heap.Nil)
	n := f.list(t)
	f.If(IsNot(comparator.Expr, heap.TagFunction), func() {
		f.BrIf(f.slow, comparator.Ne(heap.Nil))
		numbers, strings := f.Let(I32(0)), f.Let(I32(0))
		f.eachWord(n.Shl(3), func(offset wasm.Var) {
			v := f.Let(t.Load(i32, heap.TableArray).Add(offset).Load(i64, 0))
			f.Set(numbers, numbers.Add(IsNumber(v.Expr)))
			f.Set(strings, strings.Add(Is(v.Expr, heap.TagString)))
		})
		f.burn(n)
		f.BrIf(f.slow, numbers.Ne(n).And(strings.Ne(n)))
	})
	f.needStack(f.fp.Add(sortFrame), f.fp)
	f.Store(i64, f.fp, sortComparator, comparator)
	f.Do(f.Run(sortRange, f.fp, 1, n))
	f.Return(heap.Nil, 0)
}

// A sorter writes the routine that sorts. A comparator may do anything to the
// table, so each access checks again that it is within the array.
type sorter struct {
	routine
	fp, t, comparator wasm.Var
}

func (f sorter) get(i wasm.Var) wasm.Var {
	v := f.Local(i64)
	f.IfElse(i.Sub(1).LtU(f.t.Load(i32, heap.TableExtent)),
		func() { f.Set(v, Element(f.t, i.Sub(1)).Load(i64, 0)) },
		func() { f.Set(v, f.Run(RawGet, f.t, FromInt(i.Expr))) })
	return v
}

func (f sorter) put(i, v wasm.Var) {
	f.IfElse(i.Sub(1).LtU(f.t.Load(i32, heap.TableExtent)).And(v.Ne(heap.Nil)),
		func() { f.Store(i64, Element(f.t, i.Sub(1)), 0, v) },
		func() { f.Do(f.Run(rawSet, f.t, FromInt(i.Expr), v)) })
}

func (f sorter) swap(i, j wasm.Var) {
	a, b := f.get(i), f.get(j)
	f.put(i, b)
	f.put(j, a)
}

// less keeps a and b from the collector until the next comparison.
func (f sorter) less(a, b wasm.Var) wasm.Expr {
	result := f.Local(i32)
	f.burn(comparisonFuel)
	f.IfElse(f.comparator.Ne(heap.Nil), func() {
		f.Store(i64, f.fp, sortCallee+FrameArgs+heap.Word, b)
		f.Store(i64, f.fp, sortCallee+FrameArgs, a)
		f.Store(i64, f.fp, sortCallee+FrameFunction, f.comparator)
		f.Store(i64, f.fp, sortCallee+FrameLink, f.fp.Wide().Shl(32))
		f.Store(i64, f.fp, sortFirst, a)
		f.Store(i64, f.fp, sortSecond, b)
		f.Set(result, f.CallIndirect(LuaSignature, codeOf(f.comparator.Expr), f.fp.Add(sortCallee), 2).First().LtU(heap.False))
	}, func() {
		f.Set(result, a.As(f64).Lt(b.As(f64)))
		f.If(Is(a.Expr, heap.TagString), func() { f.Set(result, f.Run(order, a.Low(), b.Low()).Lt(0)) })
	})
	return result.Ne(0)
}

// arrange swaps two elements if the second is less than the first, and else runs otherwise.
func (f sorter) arrange(i, j wasm.Var, otherwise func()) {
	a, b := f.get(i), f.get(j)
	f.IfElse(f.less(b, a), func() {
		f.put(i, b)
		f.put(j, a)
	}, otherwise)
}

// scan moves i by step for as long as test holds of its element, which it must not past the bounds.
func (f sorter) scan(i wasm.Var, step int, outOfBounds wasm.Expr, test func(element wasm.Var) wasm.Expr) {
	f.Loop(func(again wasm.Label) {
		f.Set(i, i.Add(step))
		f.If(test(f.get(i)), func() {
			f.BrUnless(again, outOfBounds)
			f.Do(f.Run(HostBadOrder, f.fp))
		})
	})
}

// sortRange is quicksort on a median of three. It recurses only into the smaller side.
func (b *builder) sortRange() {
	var f sorter
	var low, high wasm.Var
	f.routine = b.define(sortRange, &f.fp, &low, &high)
	f.comparator, f.t = f.Let(f.fp.Load(i64, sortComparator)), f.Let(f.fp.Load(i32, sortTable))
	f.While(low.Lt(high), func() {
		f.arrange(low, high, func() {})
		f.ReturnIf(high.Sub(low).Eq(1))
		middle, last := f.Let(low.Add(high).ShrU(1)), f.Let(high.Sub(1))
		f.arrange(low, middle, func() { f.arrange(middle, high, func() {}) })
		f.ReturnIf(high.Sub(low).Eq(2))

		pivot, i, j := f.get(middle), f.Let(low), f.Let(last)
		f.swap(middle, last)
		f.Loop(func(again wasm.Label) {
			f.scan(i, 1, i.Gt(high), func(element wasm.Var) wasm.Expr { return f.less(element, pivot) })
			f.scan(j, -1, j.Lt(low), func(element wasm.Var) wasm.Expr { return f.less(pivot, element) })
			f.If(j.Ge(i), func() {
				f.swap(i, j)
				f.Br(again)
			})
		})
		f.swap(last, i)
		f.IfElse(i.Sub(low).Lt(high.Sub(i)), func() {
			f.Do(f.Run(sortRange, f.fp, low, i.Sub(1)))
			f.Set(low, i.Add(1))
		}, func() {
			f.Do(f.Run(sortRange, f.fp, i.Add(1), high))
			f.Set(high, i.Sub(1))
		})
	})
}
