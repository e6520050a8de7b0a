package core

import (
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

// The fast paths of string functions whose usual work is less than a call to the host.

const (
	// maxScannedHere is the most bytes that they take one by one. From there on Go's loops make up for the call.
	maxScannedHere = 64
	// maxRecasedHere is the longest string whose case is changed here, at one go. Go's loop can pause.
	maxRecasedHere = 16 << 10

	topBit = 0x80
)

// everyByte returns a word with c in each of its bytes.
func everyByte(c byte) uint64 { return uint64(c) * 0x0101010101010101 }

// eachByte runs body for the offsets 0, 1, ... below length.
func (f builtin) eachByte(length wasm.Var, body func(offset wasm.Var)) {
	offset := f.Let(I32(0))
	f.While(offset.Lt(length), func() {
		body(offset)
		f.Set(offset, offset.Add(1))
	})
}

func (f builtin) stringByte() {
	s := f.object(0, heap.TagString)
	length := f.Let(lengthOf(s.Expr))
	at := f.Let(f.position(1, 1, length.Expr).Sub(1))
	f.BrIf(f.slow, at.GeU(length))
	code := func(offset wasm.Operand) wasm.Expr { return FromInt(s.Add(at).Add(offset).Load8(heap.StringBytes)) }
	f.ReturnIf(f.count.Lt(3), code(0), 1)

	last := f.position(2, 0, length.Expr)
	count := f.Let(last.Sub(at))
	f.BrIf(f.slow, last.GtU(length).Or(count.Sub(1).GeU(maxScannedHere)))
	f.needStack(Slot(f.fp.Expr, count.Add(SpareSlots)), f.fp)
	f.eachByte(count, func(i wasm.Var) { f.Store(i64, Slot(f.fp.Expr, i.Expr), 0, code(i)) })
	f.Spend(count)
	f.Return(f.fp.Load(i64, 0), count)
}

// stringChar leaves garbage behind if it meets a bad argument.
func (f builtin) stringChar() {
	s := f.newString(f.count)
	f.eachByte(f.count, func(i wasm.Var) {
		c := f.integer(f.Let(Slot(f.fp.Expr, i.Expr).Load(i64, FrameArgs)).Expr)
		f.BrIf(f.slow, c.GtU(255))
		f.Store8(s.Add(i), heap.StringBytes, c)
	})
	f.Return(Box(heap.TagString, s.Expr), 1)
}

// stringRep repeats one byte, as for padding.
func (f builtin) stringRep() {
	s, count := f.object(0, heap.TagString), f.integer(f.arg(1))
	f.BrIf(f.slow, lengthOf(s.Expr).Ne(1).Or(count.GtU(maxScannedHere)))
	c, result := f.Let(s.Load8(heap.StringBytes)), f.newString(count)
	f.eachByte(count, func(i wasm.Var) { f.Store8(result.Add(i), heap.StringBytes, c) })
	f.Spend(count)
	f.Return(Box(heap.TagString, result.Expr), 1)
}

func (f builtin) stringLower() { f.changeCase('A') }

func (f builtin) stringUpper() { f.changeCase('a') }

// changeCase flips the case of the 26 letters from first on, a word at a time.
func (f builtin) changeCase(first byte) {
	s := f.object(0, heap.TagString)
	length := f.Let(lengthOf(s.Expr))
	f.BrIf(f.slow, length.GtU(maxRecasedHere))
	f.burn(length.ShrU(3))
	result := f.newString(length)
	f.eachWord(length, func(offset wasm.Var) {
		word := f.Let(wordOf(s, offset))
		low := f.Let(word.And(everyByte(topBit - 1)))
		// Adding topBit-c carries into the top bit of each byte that is at least c.
		inRange := low.Add(everyByte(topBit - first)).Xor(low.Add(everyByte(topBit - first - 26)))
		letters := inRange.And(word.Xor(-1)).And(everyByte(topBit))
		f.Store(i64, result.Add(offset), heap.StringBytes, word.Xor(letters.ShrU(2)))
	})
	f.Return(Box(heap.TagString, result.Expr), 1)
}

// stringFind looks for plain text of at most a word, near where the search starts.
func (f builtin) stringFind() {
	s, needle := f.object(0, heap.TagString), f.object(1, heap.TagString)
	size := f.Let(lengthOf(needle.Expr))
	f.BrIf(f.slow, size.Sub(1).GeU(heap.Word))
	word := f.Let(needle.Load(i64, heap.StringBytes))
	f.If(f.optional(3, heap.Nil).GeU(heap.False), func() {
		found := I64(0)
		for _, special := range []byte("^$*+?.([%-") {
			// Subtracting 1 borrows from the top bit only in a byte that is zero.
			difference := f.Let(word.Xor(everyByte(special)))
			found = found.Or(difference.Sub(everyByte(1)).And(difference.Xor(-1)))
		}
		f.BrIf(f.slow, found.And(everyByte(topBit)).Ne(0))
	})
	length := f.Let(lengthOf(s.Expr))
	first := f.position(2, 1, length.Expr)
	f.BrIf(f.slow, first.Gt(length))
	end := f.Let(first.Gt(1).Select(first.Sub(1), 0).Add(size))
	farthest, unwanted := f.Let(end.Add(maxScannedHere)), f.Let(I32(heap.Word).Sub(size).Shl(3).Wide())
	f.While(end.Le(length), func() {
		// The word that ends at a position can always be read, since a header comes before the bytes.
		f.If(s.Add(end).Load(i64, heap.StringBytes-heap.Word).ShrU(unwanted).Eq(word), func() {
			f.returnPair(FromInt(end.Sub(size).Add(1)), FromInt(end.Expr))
		})
		f.Set(end, end.Add(1))
		f.BrIf(f.slow, end.Eq(farthest))
	})
	f.Return(heap.Nil, 1)
}
