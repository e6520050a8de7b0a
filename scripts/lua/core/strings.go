package core

import (
	"math"

	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/number"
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

// numberText returns a number as a string.
func (b *builder) numberText() {
	var value wasm.Var
	f := b.define(numberText, &value)
	magnitude := f.Let(value.As(f64).Abs())
	f.jumpIf(magnitude.Floor().Ne(magnitude).Or(magnitude.Ge(number.PlainBelow)), HostFormat, value)

	n := f.Let(magnitude.Add(Rounder).As(i64).Sub(math.Float64bits(Rounder)))
	length, power := f.Let(value.Lt(0).Add(1)), f.Let(I64(10))
	f.While(power.LeU(n), func() {
		f.Set(power, power.Mul(10))
		f.Set(length, length.Add(1))
	})
	s := f.newString(length)
	f.Store8(s, heap.StringBytes, int('-')) // A digit replaces it if there is no sign.
	at := f.Let(s.Add(length))
	f.Loop(func(again wasm.Label) {
		rest := f.Local(i64)
		f.IfElse(n.ShrU(32).IsZero(),
			func() { f.Set(rest, n.Mul(0xCCCCCCCD).ShrU(35)) }, // n/10, for 32 bits.
			func() { f.Set(rest, n.Div(10)) })
		f.Set(at, at.Sub(1))
		f.Store8(at, heap.StringBytes, n.Sub(rest.Mul(10)).Low().Add(int('0')))
		f.Set(n, rest)
		f.BrIf(again, n.Ne(0))
	})
	f.Return(Box(heap.TagString, s.Expr))
}

// toNumber returns a value as a number, or nil. Digits with at most one point are read here:
// their value and its power of ten are both exact, so one division rounds correctly.
func (b *builder) toNumber() {
	var value wasm.Var
	f := b.define(ToNumber, &value)
	f.ReturnIf(IsNumber(value.Expr), value)
	f.ReturnIf(IsNot(value.Expr, heap.TagString), heap.Nil)
	f.Block(func(slow wasm.Label) {
		at := f.Let(value.Low())
		length := f.Let(lengthOf(at.Expr))
		f.BrIf(slow, length.Sub(1).GeU(number.ExactDigits))
		end, n := f.Let(at.Add(length)), f.Let(I64(0))
		digits := func(other wasm.Label, each func()) {
			f.Loop(func(again wasm.Label) {
				digit := f.Let(at.Load8(heap.StringBytes).Sub(int('0')))
				f.BrIf(other, digit.GtU(9))
				f.Set(n, n.Mul(10).Add(digit.Wide()))
				each()
				f.Set(at, at.Add(1))
				f.BrIf(again, at.LtU(end))
			})
		}
		f.Block(func(point wasm.Label) {
			digits(point, func() {})
			f.Return(n.ToFloat().As(i64))
		})
		f.BrIf(slow, at.Load8(heap.StringBytes).Ne(int('.')))
		f.Set(at, at.Add(1))
		f.BrIf(slow, at.Eq(end))
		scale := f.Let(I64(1))
		digits(slow, func() { f.Set(scale, scale.Mul(10)) })
		f.Return(n.ToFloat().Div(scale.ToFloat()).As(i64))
	})
	f.jump(HostParse, value)
}
