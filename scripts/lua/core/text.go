package core

import (
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

// The fast paths of string functions whose usual work is less than a call to the host.

// maxScannedHere is the most bytes that they look at. From there on Go's loops make up for the call.
const maxScannedHere = 128

// everyByte returns a word with c in each of its bytes.
func everyByte(c byte) uint64 { return uint64(c) * 0x0101010101010101 }

func (f builtin) stringLower() { f.changeCase('A') }

func (f builtin) stringUpper() { f.changeCase('a') }

// changeCase flips the case of the 26 letters from first on, a word at a time.
func (f builtin) changeCase(first byte) {
	const top = 0x80
	s := f.object(0, heap.TagString)
	length := f.Let(lengthOf(s.Expr))
	f.BrIf(f.slow, length.GtU(32*maxScannedHere)) // Go does no better, but must meter the long ones.
	f.burn(length.ShrU(3))
	result := f.newString(length)
	f.eachWord(length, func(offset wasm.Var) {
		word := f.Let(wordOf(s, offset))
		low := f.Let(word.And(everyByte(top - 1)))
		// Adding top-c carries into the top bit of each byte that is at least c.
		inRange := low.Add(everyByte(top - first)).Xor(low.Add(everyByte(top - first - 26)))
		letters := inRange.And(word.Xor(-1)).And(everyByte(top))
		f.Store(i64, result.Add(offset), heap.StringBytes, word.Xor(letters.ShrU(2)))
	})
	f.Return(Box(heap.TagString, result.Expr), 1)
}

// stringFind looks for one byte, if that is plain or no special character of patterns, near where the search starts.
func (f builtin) stringFind() {
	s, needle := f.object(0, heap.TagString), f.object(1, heap.TagString)
	f.BrIf(f.slow, lengthOf(needle.Expr).Ne(1))
	c := f.Let(needle.Load8(heap.StringBytes))
	f.If(f.optional(3, heap.Nil).GeU(heap.False), func() {
		for _, special := range "^$*+?.([%-" {
			f.BrIf(f.slow, c.Eq(int(special)))
		}
	})
	length := f.Let(lengthOf(s.Expr))
	first := f.position(2, 1, length.Expr)
	at := f.Let(first.Gt(1).Select(first.Sub(1), 0))
	left := f.Let(I32(maxScannedHere))
	f.While(at.Lt(length), func() {
		f.Set(at, at.Add(1))
		f.If(s.Add(at).Load8(heap.StringBytes-1).Eq(c), func() { f.returnPair(FromInt(at.Expr), FromInt(at.Expr)) })
		f.Set(left, left.Sub(1))
		f.BrIf(f.slow, left.IsZero())
	})
	f.Return(heap.Nil, 1)
}
