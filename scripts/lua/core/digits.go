package core

import (
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/number"
	"github.com/brinkcache/brink/wasm"
)

// Scripts turn numbers into text and back all the time, since commands take and give text.
// Integers are converted eight digits at a time, each digit in one byte of a word.

// wordOfDigits is the first number that has more digits than a word has bytes.
const wordOfDigits = 100_000_000

// maxReadHere is the longest number that is read without the host. Its digits fit 64 bits.
const maxReadHere = 19

// spell returns the eight digits of n, the most significant in the lowest byte. Each
// step divides every lane of the word by a power of ten, with one multiplication.
func (f routine) spell(n wasm.Expr) wasm.Var {
	x := f.Let(n)
	split := func(divisor, reciprocal, shift int, lanes uint64, half int) {
		quotients := f.Let(x.Mul(reciprocal).ShrU(shift).And(lanes))
		f.Set(x, quotients.Or(x.Sub(quotients.Mul(divisor)).Shl(half)))
	}
	split(10_000, 109_951_163, 40, 0xFFFF, 32)
	split(100, 10_486, 20, 0x7F_0000007F, 16)
	split(10, 103, 10, 0x000F_000F_000F_000F, 8)
	return x
}

// numberText returns a number as a string.
func (b *builder) numberText() {
	var value wasm.Var
	f := b.define(numberText, &value)
	magnitude := f.Let(value.As(f64).Abs())
	f.jumpIf(magnitude.Floor().Ne(magnitude).Or(magnitude.Ge(number.PlainBelow)), HostFormat, value)

	s, length := f.Alloc(heap.StringBytes+2*heap.Word), f.Let(value.Lt(0))
	f.Store(i64, s, heap.StringBytes+heap.Word, 0)
	f.Store(i64, s, heap.StringBytes, int('-')) // A digit replaces it if there is no sign.
	f.Store(i64, s, heap.StringInterned, 0)
	write := func(digits wasm.Var, zeros wasm.Expr) {
		f.Store(i64, s.Add(length), heap.StringBytes, digits.Or(everyByte('0')).ShrU(zeros.Shl(3)))
		f.Set(length, length.Add(heap.Word).Sub(zeros.Low()))
	}
	writeFirst := func(n wasm.Expr) {
		digits := f.spell(n)
		write(digits, f.Let(digits.Or(1<<56).TrailingZeros().ShrU(3)).Expr)
	}
	n := f.Let(Whole(magnitude.Expr))
	f.IfElse(n.LtU(wordOfDigits), func() { writeFirst(n.Expr) }, func() {
		high := f.Let(Whole(magnitude.Div(wordOfDigits).Floor()))
		writeFirst(high.Expr)
		write(f.spell(n.Sub(high.Mul(wordOfDigits))), I64(0))
	})
	f.Store(i64, s, heap.StringLength, length.Wide())
	f.Return(Box(heap.TagString, s.Expr))
}

// read returns the number that the first 1 to 8 bytes of a word spell, or branches to other if one is no digit.
func (f routine) read(word, count wasm.Expr, other wasm.Label) wasm.Var {
	x := f.Let(word.Xor(everyByte('0')).Shl(I32(heap.Word).Sub(count).Shl(3).Wide()))
	f.BrIf(other, x.Add(everyByte(topBit-10)).Or(x).And(everyByte(topBit)).Ne(0))
	f.Set(x, x.Mul(10).Add(x.ShrU(8)).And(0x00FF_00FF_00FF_00FF))
	f.Set(x, x.Mul(100).Add(x.ShrU(16)).And(0x0000FFFF_0000FFFF))
	return f.Let(x.Mul(10_000).Add(x.ShrU(32)).Low().Wide())
}

// toNumber returns a value as a number, or nil. Digits, perhaps with a minus sign and a point, are read here.
func (b *builder) toNumber() {
	var value wasm.Var
	f := b.define(ToNumber, &value)
	f.ReturnIf(IsNumber(value.Expr), value)
	f.ReturnIf(IsNot(value.Expr, heap.TagString), heap.Nil)
	f.Block(func(slow wasm.Label) {
		at := f.Let(value.Low())
		length := f.Let(lengthOf(at.Expr))
		f.BrIf(slow, length.Sub(1).GeU(maxReadHere))
		first := f.Let(at.Load(i64, heap.StringBytes))
		f.Block(func(other wasm.Label) {
			f.If(length.LeU(heap.Word), func() { f.Return(f.read(first.Expr, length.Expr, other).ToFloat().As(i64)) })
			f.BrIf(other, length.GtU(2*heap.Word))
			high := f.read(first.Expr, length.Sub(heap.Word), other)
			low := f.read(at.Add(length).Load(i64, heap.StringBytes-heap.Word), I32(heap.Word), other)
			f.Return(high.Mul(wordOfDigits).Add(low).ToFloat().As(i64))
		})

		// The scale is 0 before the point.
		negative := f.Let(first.Low().And(0xFF).Eq(int('-')))
		end, n, scale := f.Let(at.Add(length)), f.Let(I64(0)), f.Let(I64(0))
		f.Set(at, at.Add(negative))
		f.BrIf(slow, at.Eq(end))
		f.Loop(func(again wasm.Label) {
			digit := f.Let(at.Load8(heap.StringBytes).Sub(int('0')))
			f.Set(at, at.Add(1))
			f.If(digit.GtU(9), func() {
				f.BrIf(slow, digit.Ne(int('.'-'0')).Or(scale.Ne(0)).Or(at.GeU(end)))
				f.Set(scale, 1)
				f.Br(again)
			})
			f.Set(n, n.Mul(10).Add(digit.Wide()))
			f.Set(scale, scale.Mul(10))
			f.BrIf(again, at.LtU(end))
		})
		f.BrIf(slow, n.Lt(0))
		f.Return(f.divide(n, f.Let(scale.Or(scale.IsZero().Wide())), slow).Or(negative.Wide().Shl(63)))
	})
	f.jump(HostParse, value)
}

// divide returns the bits of the double nearest to n/scale, or branches to unsure. Scale is a power of ten.
func (f routine) divide(n, scale wasm.Var, unsure wasm.Label) wasm.Var {
	const fractionBits, implicit, bias = 52, 1 << 52, 1023
	quotient := f.Let(n.ToFloat().Div(scale.ToFloat()).As(i64))
	// A larger n was rounded before it was divided. The remainder, of which 64 bits are enough, corrects that.
	f.If(n.GtU(2*implicit), func() {
		shift, fraction := f.Let(I64(bias+fractionBits).Sub(quotient.ShrU(fractionBits))), f.Let(quotient.And(implicit-1))
		f.BrIf(unsure, shift.GtU(63).Or(fraction.Sub(2).GtU(implicit-4))) // At a power of two the spacing changes.
		twice := f.Let(n.Shl(shift).Sub(fraction.Or(implicit).Mul(scale)).Shl(1))
		step := f.Let(twice.Gt(scale).Wide().Sub(twice.Add(scale).Lt(0).Wide()))
		f.BrIf(unsure, twice.Sub(step.Mul(scale).Shl(1)).Add(scale).Sub(1).GeU(scale.Shl(1).Sub(1))) // Not within half a step.
		f.Set(quotient, quotient.Add(step))
	})
	return quotient
}
