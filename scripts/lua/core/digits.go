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
	f.Pin(s)
	f.Store(i64, s, heap.StringBytes+heap.Word, 0)
	f.Store(i64, s, heap.StringBytes, int('-')) // A digit replaces it if there is no sign.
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
	f.initString(s, length.Wide())
	f.Return(Box(heap.TagString, s.Expr))
}

// nonDigits has the top bit set in the first byte of a word that is no digit's value, and in none before it.
func nonDigits(x wasm.Var) wasm.Expr {
	return x.Add(everyByte(topBit - 10)).Or(x).And(everyByte(topBit))
}

// valueOf returns the number whose digits are the bytes of x, the most significant in the lowest.
func (f routine) valueOf(x wasm.Var) wasm.Var {
	f.Set(x, x.Mul(10<<8|1).ShrU(8).And(0x00FF_00FF_00FF_00FF))
	f.Set(x, x.Mul(100<<16|1).ShrU(16).And(0x0000FFFF_0000FFFF))
	return f.Let(x.Mul(10_000<<32 | 1).ShrU(32))
}

// read returns the number that the first 1 to 8 bytes of a word spell, or branches to other if one is no digit.
func (f routine) read(word, count wasm.Expr, other wasm.Label) wasm.Var {
	x := f.Let(word.Xor(everyByte('0')).Shl(I32(heap.Word).Sub(count).Shl(3).Wide()))
	f.BrIf(other, nonDigits(x).Ne(0))
	return f.valueOf(x)
}

// powerOfTen returns 10^n, for an i64 from 0 to 8.
func powerOfTen(n wasm.Var) wasm.Expr {
	const firstFour = 1 | 10<<16 | 100<<32 | 1000<<48 // A shift counts modulo 64.
	rest := n.LtU(4).Select(I64(1), n.LtU(8).Select(I64(10_000), wordOfDigits))
	return I64(uint64(firstFour)).ShrU(n.Shl(4)).And(0xFFFF).Mul(rest)
}

// toNumber returns a value as a number, or nil. Whole numbers of up to 16 digits are read here.
func (b *builder) toNumber() {
	var value wasm.Var
	f := b.define(ToNumber, &value)
	f.If(IsNot(value.Expr, heap.TagString), func() { f.Return(IsNumber(value.Expr).Select(value.Expr, heap.Nil)) })
	f.Block(func(other wasm.Label) {
		s := f.Checked(value.Low(), heap.StringBytes+heap.Word)
		length, first := f.Let(lengthOf(s.Expr)), f.Let(s.Load(i64, heap.StringBytes))
		f.If(length.Sub(1).LtU(heap.Word), func() { f.Return(f.read(first.Expr, length.Expr, other).ToFloat().As(i64)) })
		f.BrIf(other, length.Sub(1).GeU(2*heap.Word))
		high := f.read(first.Expr, length.Sub(heap.Word), other)
		low := f.read(s.Add(length).Load(i64, heap.StringBytes-heap.Word), I32(heap.Word), other)
		f.Return(high.Mul(wordOfDigits).Add(low).ToFloat().As(i64))
	})
	f.jump(readDecimal, value)
}

// readDecimal is toNumber for any string. Digits, perhaps with a minus sign and a point, are read here.
func (b *builder) readDecimal() {
	var value wasm.Var
	f := b.define(readDecimal, &value)
	f.Block(func(slow wasm.Label) {
		at := f.Checked(value.Low(), heap.StringBytes+heap.Word)
		end := f.Let(at.Add(lengthOf(at.Expr)))
		f.BrIf(slow, end.Sub(at).Sub(1).GeU(maxReadHere))
		f.BrIf(slow, end.Load8(heap.StringBytes-1).Sub(int('0')).GtU(9))
		negative := f.Let(at.Load8(heap.StringBytes).Eq(int('-')))
		f.Set(at, at.Add(negative))
		n, scale := f.Let(I64(0)), f.Let(I64(0)) // The scale is 0 before the point.
		f.Loop(func(again wasm.Label) {
			x, left := f.Let(at.Load(i64, heap.StringBytes).Xor(everyByte('0'))), f.Let(end.Sub(at).Wide())
			count := f.Let(nonDigits(x).TrailingZeros().ShrU(3))
			f.Set(count, count.LtU(left).Select(count.Expr, left))
			next, half, power := f.Let(x.ShrU(count.Shl(3)).Low().And(0xFF)), f.Let(I64(32).Sub(count.Shl(2))), f.Let(powerOfTen(count))
			f.Set(n, n.Mul(power).Add(f.valueOf(f.Let(x.Shl(half).Shl(half)))))
			f.Set(scale, scale.Mul(power))
			f.Set(at, at.Add(count.Low()))
			f.If(count.Ne(left), func() {
				f.BrIf(again, count.Eq(heap.Word))
				f.BrIf(slow, next.Ne(int('.'^'0')).Or(scale.Ne(0)))
				f.Set(scale, 1)
				f.Set(at, at.Add(1))
				f.Br(again)
			})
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
