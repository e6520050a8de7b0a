// Package bitlib is the bit library, known as Lua BitOp: operations on signed 32-bit integers.
package bitlib

import (
	"math"
	"math/bits"

	"github.com/brinkcache/brink/scripts/lua"
)

// Library returns the library named bit.
func Library() lua.Library {
	return lua.Library{Name: "bit", Functions: map[string]lua.Function{
		"tobit":   unary(func(x uint32) uint32 { return x }),
		"bnot":    unary(func(x uint32) uint32 { return ^x }),
		"bswap":   unary(bits.ReverseBytes32),
		"band":    fold(func(x, y uint32) uint32 { return x & y }),
		"bor":     fold(func(x, y uint32) uint32 { return x | y }),
		"bxor":    fold(func(x, y uint32) uint32 { return x ^ y }),
		"lshift":  shift(func(x uint32, n int) uint32 { return x << n }),
		"rshift":  shift(func(x uint32, n int) uint32 { return x >> n }),
		"arshift": shift(func(x uint32, n int) uint32 { return uint32(int32(x) >> n) }),
		"rol":     shift(bits.RotateLeft32),
		"ror":     shift(func(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) }),
		"tohex":   toHex,
	}}
}

// operand returns argument i rounded to the nearest integer, modulo 2^32.
// Adding 2^52 + 2^51 leaves just that in the low half of a float64.
func operand(s *lua.State, i int) uint32 {
	return uint32(math.Float64bits(s.CheckNumber(i) + (1<<52 + 1<<51)))
}

func result(s *lua.State, x uint32) int { return s.Return(lua.Int(int(int32(x)))) }

func unary(op func(uint32) uint32) lua.Function {
	return func(s *lua.State) int { return result(s, op(operand(s, 1))) }
}

func fold(op func(x, y uint32) uint32) lua.Function {
	return func(s *lua.State) int {
		x := operand(s, 1)
		s.Charge(4 * s.NumArgs())
		for i := s.NumArgs(); i > 1; i-- { // Of several bad arguments, the last is reported.
			x = op(x, operand(s, i))
		}
		return result(s, x)
	}
}

func shift(op func(x uint32, n int) uint32) lua.Function {
	return func(s *lua.State) int { return result(s, op(operand(s, 1), int(operand(s, 2)%32))) }
}

// toHex writes the low digits of a number, in capitals if their count is negative.
func toHex(s *lua.State) int {
	const maxDigits = 8
	x, count, digits := operand(s, 1), maxDigits, "0123456789abcdef"
	if s.NumArgs() > 1 {
		count = int(int32(operand(s, 2)))
	}
	if count < 0 {
		count, digits = -count, "0123456789ABCDEF"
	}
	text, out := s.AllocString(min(count, maxDigits))
	for i := len(out) - 1; i >= 0; i, x = i-1, x/16 {
		out[i] = digits[x%16]
	}
	return s.Return(text)
}
