package core

import (
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

const (
	// shortString is the longest string that is copied by words rather than with memory.copy.
	shortString = 64
	// maxHashedHere is the longest string interned without the host, which charges fuel for the rest.
	maxHashedHere = 256
)

func (b *builder) defineStrings() {
	b.intern()
	b.order()
	b.concat()
	b.numberText()
	b.toNumber()
}

func lengthOf(s wasm.Expr) wasm.Expr { return s.Load(i32, heap.StringLength) }

func wordOf(s, offset wasm.Var) wasm.Expr { return s.Add(offset).Load(i64, heap.StringBytes) }

func stringSize(length wasm.Expr) wasm.Expr {
	return length.Add(heap.StringBytes + heap.Word - 1).And(-heap.Word)
}

// newString is heap.Heap.AllocString.
func (f routine) newString(length wasm.Var) wasm.Var {
	size := f.Let(stringSize(length.Expr))
	s := f.Alloc(size)
	f.Store(i64, s.Add(size).Sub(heap.Word), 0, 0)
	f.Store(i64, s, heap.StringInterned, 0)
	f.Store(i64, s, heap.StringLength, length.Wide())
	return s
}

// unlessSameBytes branches to differ unless two strings of the given length are equal.
func (f routine) unlessSameBytes(a, b, length wasm.Var, differ wasm.Label) {
	f.eachWord(length, func(offset wasm.Var) { f.BrIf(differ, wordOf(a, offset).Ne(wordOf(b, offset))) })
}

// intern is heap.Heap.Intern for a string that has not been looked up before.
func (b *builder) intern() {
	var value wasm.Var
	f := b.define(intern, &value)
	s, registers := f.Let(value.Low()), f.Let(I32(0))
	length, room := f.Let(lengthOf(s.Expr)), f.Let(registers.Load(i32, heap.RegInternRoom))
	f.jumpIf(length.GtU(maxHashedHere).Or(room.IsZero()), HostIntern, value)

	state := f.Let(length.Wide().Add(f.Libraries.Seed()))
	f.eachWord(length, func(offset wasm.Var) { f.Set(state, f.mix(state.Xor(wordOf(s, offset)))) })
	hash, i := f.Let(state.Low()), f.Let(state.Low())
	f.Loop(func(again wasm.Label) {
		slot := f.Let(registers.Load(i32, heap.RegIntern).Add(i.And(registers.Load(i32, heap.RegInternMask)).Shl(2)))
		other := f.Let(slot.Load(i32, 0))
		f.If(other.IsZero(), func() {
			f.Store(i32, s, heap.StringInterned, s)
			f.Store(i32, s, heap.StringHash, hash)
			f.Store(i32, slot, 0, s)
			f.Store(i32, registers, heap.RegInternRoom, room.Sub(1))
			f.Return(value)
		})
		f.Set(i, i.Add(1))
		f.BrIf(again, other.Load(i32, heap.StringHash).Ne(hash))
		f.BrIf(again, lengthOf(other.Expr).Ne(length))
		f.unlessSameBytes(s, other, length, again)
		f.Store(i32, s, heap.StringInterned, other)
		f.Return(Box(heap.TagString, other.Expr))
	})
	f.Unreachable()
}

// order compares the bytes of two strings, and returns a number below, at or above zero.
func (b *builder) order() {
	var x, y wasm.Var
	f := b.define(order, &x, &y)
	longer := f.Let(lengthOf(x.Expr).Sub(lengthOf(y.Expr)))
	common := f.Let(longer.Lt(0).Select(lengthOf(x.Expr), lengthOf(y.Expr)))
	f.burn(common.ShrU(3))
	f.eachWord(common, func(offset wasm.Var) {
		// Padding is zero, so it never outweighs the longer string's bytes.
		f.If(wordOf(x, offset).Ne(wordOf(y, offset)), func() {
			f.Loop(func(again wasm.Label) {
				difference := f.Let(x.Add(offset).Load8(heap.StringBytes).Sub(y.Add(offset).Load8(heap.StringBytes)))
				f.Set(offset, offset.Add(1))
				f.BrIf(again, difference.IsZero())
				f.Return(difference)
			})
		})
	})
	f.Return(longer)
}

// concat joins the count values just below the top of a site.
func (b *builder) concat() {
	var count, fp, site wasm.Var
	f := b.define(Concat, &count, &fp, &site)
	operands := f.Let(frameAt(fp, site).Sub(count.Shl(3)))
	each := func(body func(slot, value wasm.Var)) {
		f.eachWord(count.Shl(3), func(offset wasm.Var) {
			slot := f.Let(operands.Add(offset))
			body(slot, f.Let(slot.Load(i64, 0)))
		})
	}
	f.Block(func(slow wasm.Label) {
		total, numbers := f.Let(I64(0)), f.Let(I32(0))
		each(func(_, value wasm.Var) {
			f.IfElse(Is(value.Expr, heap.TagString), func() {
				f.Set(total, total.Add(lengthOf(value.Low()).Wide()))
			}, func() {
				f.BrIf(slow, value.GeU(heap.FirstBoxed))
				f.Set(numbers, 1)
			})
		})
		f.If(numbers.Ne(0), func() {
			each(func(slot, value wasm.Var) {
				f.If(IsNumber(value.Expr), func() {
					text := f.Let(f.Run(numberText, value))
					f.Store(i64, slot, 0, text)
					f.Set(total, total.Add(lengthOf(text.Low()).Wide()))
				})
			})
		})
		// Copying by words may overrun by one. When the window is full the host takes over, and may collect.
		room := I32(0).Load(i32, heap.RegWindowEnd).Sub(I32(0).Load(i32, heap.RegFree))
		f.BrIf(slow, total.Add(heap.StringBytes+2*heap.Word).GtU(room.Wide()))
		result := f.newString(f.Let(total.Low()))
		dst := f.Let(result.Add(heap.StringBytes))
		each(func(_, value wasm.Var) {
			src, length := value.Low().Add(heap.StringBytes), f.Let(lengthOf(value.Low()))
			f.IfElse(length.LeU(shortString),
				func() { f.copyWords(dst.Expr, src, length) },
				func() { f.Copy(dst, src, length) })
			f.Set(dst, dst.Add(length))
		})
		f.Return(Box(heap.TagString, result.Expr))
	})
	f.jump(HostConcat, count, fp, site)
}
