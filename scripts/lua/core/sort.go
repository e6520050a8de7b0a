package core

import (
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

// Quicksort names a function, in no library, that takes a table, a comparator or nil, and a length.
// It returns false if the comparator is no order. Called with two values instead, it falls
// back on its Go half, which must be the < operator.
//
// It is here because a comparator costs several times more to call from Go. Scripts can see the
// order of ties and each call of their comparator, so it makes exactly Lua 5.1's comparisons.
const Quicksort = "table.quicksort"

// Offsets in its frame.
const (
	sortTable      = FrameArgs
	sortComparator = sortTable + heap.Word
	sortPivot      = sortComparator + heap.Word // A comparator could drop it from the table.
	sortCall       = sortPivot + heap.Word      // The comparator's frame.

	comparisonFuel = 8
)

// The ways to sort a range, each given (fp, low, high) and returning whether the order held.
var (
	sortByOperator   = shared("sort_by_operator", wasm.Params(i32, i32, i32).Returns(i32))
	sortByComparator = shared("sort_by_comparator", sortByOperator.Signature)
)

func (f builtin) quicksort() {
	f.needStack(f.fp.Add(sortCall+2*SpareSlots*heap.Word), f.fp)
	length, sorted := f.integer(f.arg(2)), f.Local(i32)
	f.IfElse(f.arg(1).Eq(heap.Nil), func() {
		f.Store(i64, f.fp, sortComparator, f.fp.Load(i64, FrameFunction))
		f.Set(sorted, f.Run(sortByOperator, f.fp, 1, length))
	}, func() {
		f.Set(sorted, f.Run(sortByComparator, f.fp, 1, length))
	})
	f.Return(I64(heap.False).Sub(sorted.Wide()), 1)
}

// A sorter writes one of the ways to sort a range.
type sorter struct {
	routine
	self             *Routine
	fp, t, low, high wasm.Var
}

func (b *builder) defineSorts() {
	for _, r := range []*Routine{sortByOperator, sortByComparator} {
		f := sorter{self: r}
		f.routine = b.define(r, &f.fp, &f.low, &f.high)
		f.t = f.Header(f.fp.Load(i32, sortTable))
		f.sort()
	}
}

// sort is quicksort on a median of three. It recurses only into the smaller side.
func (f sorter) sort() {
	f.While(f.low.Lt(f.high), func() {
		f.If(f.less(f.get(f.high), f.get(f.low)), func() { f.swap(f.low, f.high) })
		f.ReturnIf(f.high.Sub(f.low).Eq(1), 1)
		middle := f.Let(f.low.Add(f.high).ShrU(1))
		f.IfElse(f.less(f.get(middle), f.get(f.low)), func() { f.swap(middle, f.low) }, func() {
			f.If(f.less(f.get(f.high), f.get(middle)), func() { f.swap(middle, f.high) })
		})
		f.ReturnIf(f.high.Sub(f.low).Eq(2), 1)

		at := f.partition(middle)
		f.IfElse(at.Sub(f.low).Lt(f.high.Sub(at)), func() {
			f.ReturnIf(f.Run(f.self, f.fp, f.low, at.Sub(1)).IsZero(), 0)
			f.Set(f.low, at.Add(1))
		}, func() {
			f.ReturnIf(f.Run(f.self, f.fp, at.Add(1), f.high).IsZero(), 0)
			f.Set(f.high, at.Sub(1))
		})
	})
	f.Return(1)
}

// partition splits the range around the element at middle, and returns where that ends up.
func (f sorter) partition(middle wasm.Var) wasm.Var {
	pivot, parked := f.get(middle), f.Let(f.high.Sub(1))
	f.Store(i64, f.fp, sortPivot, pivot)
	f.swap(middle, parked)
	i, j := f.Let(f.low), f.Let(parked)
	f.Loop(func(again wasm.Label) {
		f.scan(i, 1, i.Le(f.high), func() wasm.Expr { return f.less(f.get(i), pivot) })
		f.scan(j, -1, j.Ge(f.low), func() wasm.Expr { return f.less(pivot, f.get(j)) })
		f.If(j.Ge(i), func() {
			f.swap(i, j)
			f.Br(again)
		})
	})
	f.swap(parked, i)
	return i
}

// scan steps a position for as long as its element is on the right side of the pivot.
func (f sorter) scan(at wasm.Var, step int, inRange wasm.Expr, placed func() wasm.Expr) {
	f.Block(func(done wasm.Label) {
		f.Loop(func(again wasm.Label) {
			f.Set(at, at.Add(step))
			f.BrUnless(done, placed())
			f.BrIf(again, inRange)
			f.Return(0)
		})
	})
}

func (f sorter) inArray(at wasm.Var) wasm.Expr { return at.Sub(1).LtU(f.t.Load(i32, heap.TableExtent)) }

func (f sorter) get(at wasm.Var) wasm.Var {
	v := f.Local(i64)
	f.IfElse(f.inArray(at),
		func() { f.Set(v, Element(f.t, at.Sub(1)).Load(i64, 0)) },
		func() { f.Set(v, f.Run(RawGet, f.t, FromInt(at.Expr))) })
	return v
}

func (f sorter) set(at, v wasm.Var) {
	f.IfElse(f.inArray(at).And(v.Ne(heap.Nil)),
		func() { f.Store(i64, Element(f.t, at.Sub(1)), 0, v) },
		func() { f.Do(f.Run(rawSet, f.t, FromInt(at.Expr), v)) })
}

func (f sorter) swap(i, j wasm.Var) {
	x, y := f.get(i), f.get(j)
	f.set(i, y)
	f.set(j, x)
}

func (f sorter) less(x, y wasm.Var) wasm.Expr {
	f.burn(comparisonFuel)
	if f.self == sortByComparator {
		return f.compare(x, y)
	}
	result := f.Let(x.As(f64).Lt(y.As(f64)))
	f.If(x.As(f64).Add(y.As(f64)).Ne(x.As(f64).Add(y.As(f64))), func() { // All but numbers are NaNs.
		f.IfElse(Is(x.Expr, heap.TagString).And(Is(y.Expr, heap.TagString)),
			func() { f.Set(result, f.Run(order, x.Low(), y.Low()).Lt(0)) },
			func() { f.Set(result, f.compare(x, y)) })
	})
	return result.Expr
}

func (f sorter) compare(x, y wasm.Var) wasm.Expr {
	f.Store(i64, f.fp, sortCall+FrameArgs+heap.Word, y)
	f.Store(i64, f.fp, sortCall+FrameArgs, x)
	return f.Let(f.callFromBuiltin(f.fp, sortCall, f.fp.Load(i64, sortComparator), 2).LtU(heap.False)).Expr
}
