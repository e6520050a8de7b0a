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
	b.readDecimal()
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
	f.initString(s, length.Wide())
	return s
}

func (f routine) initString(s wasm.Var, length wasm.Expr) {
	f.Store(i64, s, heap.StringInterned, 0)
	f.Store(i64, s, heap.StringLength, length)
}

// eachLaterWord is eachWord without the first, which is all of most strings.
func (f routine) eachLaterWord(length wasm.Var, body func(offset wasm.Var)) {
	f.wordsFrom(heap.Word, length, body)
}

// intern is heap.Heap.Intern for a string that has not been looked up before.
func (b *builder) intern() {
	var value wasm.Var
	f := b.define(intern, &value)
	s, registers := f.Checked(value.Low(), heap.StringBytes+heap.Word), f.Registers()
	length, room := f.Let(lengthOf(s.Expr)), f.Let(registers.Load(i32, heap.RegInternRoom))
	f.jumpIf(length.Sub(1).GeU(maxHashedHere), HostIntern, value)
	f.jumpIf(room.IsZero(), HostIntern, value)

	table, mask := f.Let(registers.Load(i32, heap.RegIntern)), f.Let(registers.Load(i32, heap.RegInternMask))
	first := f.Let(s.Load(i64, heap.StringBytes))
	state := f.Let(f.mix(length.Wide().Add(f.Libraries.Seed()).Xor(first)))
	f.eachLaterWord(length, func(offset wasm.Var) { f.Set(state, f.mix(state.Xor(wordOf(s, offset)))) })
	i, header := f.Let(state.Low()), f.Let(state.Shl(8*heap.StringHash).Or(length.Wide()))
	f.Loop(func(again wasm.Label) {
		slot := f.Let(table.Add(i.And(mask).Shl(2)))
		other := f.Let(slot.Load(i32, 0))
		f.If(other.IsZero(), func() {
			f.Store(i32, slot, 0, s)
			f.Store(i32, s, heap.StringInterned, s)
			f.Store(i64, s, heap.StringLength, header)
			f.Store(i32, I32(0), heap.RegInternRoom, room.Sub(1))
			f.Return(value)
		})
		f.Set(i, i.Add(1))
		f.BrIf(again, other.Load(i64, heap.StringBytes).Xor(first).Or(other.Load(i64, heap.StringLength).Xor(header)).Ne(0))
		f.eachLaterWord(length, func(offset wasm.Var) { f.BrIf(again, wordOf(s, offset).Ne(wordOf(other, offset))) })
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
	end := f.Let(frameAt(fp, site))
	each := func(body func(slot, value wasm.Var)) {
		slot := f.Let(end.Sub(count.Shl(3)))
		f.Loop(func(again wasm.Label) {
			body(slot, f.Let(slot.Load(i64, 0)))
			f.Set(slot, slot.Add(heap.Word))
			f.BrIf(again, slot.LtU(end))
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
		f.Rarely(numbers.Ne(0), func() {
			each(func(slot, value wasm.Var) {
				f.If(IsNumber(value.Expr), func() {
					text := f.Let(f.Run(numberText, value))
					f.Store(i64, slot, 0, text)
					f.Set(total, total.Add(lengthOf(text.Low()).Wide()))
				})
			})
		})
		// When the window is full the host takes over, and may collect.
		registers := f.Registers()
		result := f.Let(registers.Load(i32, heap.RegFree))
		f.BrIf(slow, total.Add(heap.StringBytes+heap.Slack).GtU(registers.Load(i32, heap.RegWindowEnd).Sub(result).Wide()))
		f.Store(i32, registers, heap.RegFree, result.Add(stringSize(total.Low())))
		f.initString(result, total.Expr)
		dst := f.Let(result.Add(heap.StringBytes))
		each(func(_, value wasm.Var) {
			src, length := value.Low().Add(heap.StringBytes), f.Let(lengthOf(value.Low()))
			f.IfElse(length.LeU(shortString),
				func() { f.copyLoosely(dst.Expr, src, length) },
				func() { f.Copy(dst, src, length) })
			f.Set(dst, dst.Add(length))
		})
		f.Store(i64, dst, 0, 0) // The padding.
		f.Return(Box(heap.TagString, result.Expr))
	})
	f.jump(HostConcat, count, fp, site)
}
