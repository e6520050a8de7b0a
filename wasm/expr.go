package wasm

import (
	"encoding/binary"
	"math"
	"reflect"

	"github.com/brinkcache/brink/wasm/internal/format"
)

// An Expr is code that leaves a value. It is evaluated wherever, and as often as, it is used.
// Operators choose their instruction by the type of their receiver, and integers are signed
// unless a name ends in U.
type Expr struct {
	typ  Type
	code string
}

// An Operand is an Expr, a Var, or a Go number, which becomes a constant of the type needed.
type Operand any

// A Var is a local or a global.
type Var struct {
	Expr
	set string
}

// Const returns x as an expression of type t.
func Const(t Type, x Operand) Expr {
	var n int64
	switch x := x.(type) {
	case Expr:
		return x.must(t)
	case Var:
		return x.must(t)
	case float64:
		return Expr{F64, string(binary.LittleEndian.AppendUint64([]byte(constant.on(F64)), math.Float64bits(x)))}.must(t)
	case int:
		n = int64(x)
	default:
		n = int64(reflect.ValueOf(x).Uint())
	}
	switch t {
	case F64:
		return Const(t, float64(n))
	case I32:
		n = int64(int32(n))
	}
	code := append(make([]byte, 0, 1+binary.MaxVarintLen64), constant.on(t)...)
	for ; n < -64 || n > 63; n >>= 7 {
		code = append(code, byte(n)|0x80)
	}
	return Expr{t, string(append(code, byte(n)&0x7F))}
}

func (x Expr) must(t Type) Expr {
	if x.typ != t {
		panic("wasm: an " + x.typ.String() + " where an " + t.String() + " is needed")
	}
	return x
}

// exprOf returns an operand that has a type of its own.
func exprOf(x Operand) Expr {
	if v, ok := x.(Var); ok {
		return v.Expr
	}
	return x.(Expr)
}

// Type returns the type of x.
func (x Expr) Type() Type { return x.typ }

func (x Expr) unary(o operator, result Type) Expr { return Expr{result, x.code + o.on(x.typ)} }

func (x Expr) binary(o operator, y Operand, result Type) Expr {
	return Expr{result, x.code + Const(x.typ, y).code + o.on(x.typ)}
}

// Add returns x + y.
func (x Expr) Add(y Operand) Expr { return x.binary(add, y, x.typ) }

// Sub returns x - y.
func (x Expr) Sub(y Operand) Expr { return x.binary(sub, y, x.typ) }

// Mul returns x * y.
func (x Expr) Mul(y Operand) Expr { return x.binary(mul, y, x.typ) }

// Div returns x / y.
func (x Expr) Div(y Operand) Expr { return x.binary(div, y, x.typ) }

// And returns x & y.
func (x Expr) And(y Operand) Expr { return x.binary(and, y, x.typ) }

// Or returns x | y.
func (x Expr) Or(y Operand) Expr { return x.binary(or, y, x.typ) }

// Xor returns x ^ y.
func (x Expr) Xor(y Operand) Expr { return x.binary(xor, y, x.typ) }

// Shl returns x << y.
func (x Expr) Shl(y Operand) Expr { return x.binary(shl, y, x.typ) }

// Shr returns x >> y, copying the sign.
func (x Expr) Shr(y Operand) Expr { return x.binary(shr, y, x.typ) }

// ShrU returns x >> y, shifting in zeros.
func (x Expr) ShrU(y Operand) Expr { return x.binary(shrU, y, x.typ) }

// IsZero returns x == 0.
func (x Expr) IsZero() Expr {
	if opposite, ok := x.opposite(); ok {
		return opposite
	}
	return x.binary(eq, 0, I32)
}

// opposite returns the comparison that is true when the comparison x is false, if there is one.
func (x Expr) opposite() (Expr, bool) {
	var last instruction
	for last = range instructions([]byte(x.code)) {
	}
	for _, pair := range [...][2]operator{{eq, ne}, {lt, ge}, {gt, le}, {ltU, geU}, {gtU, leU}} {
		for side, o := range pair {
			for _, t := range [...]Type{I32, I64, F64} {
				// With a NaN, both x < y and x >= y are false.
				if (t != F64 || pair[0] == eq) && o.on(t)[0] == last[0] {
					return Expr{I32, x.code[:len(x.code)-1] + pair[1-side].on(t)}, true
				}
			}
		}
	}
	return x, false
}

// Eq returns x == y.
func (x Expr) Eq(y Operand) Expr { return x.binary(eq, y, I32) }

// Ne returns x != y.
func (x Expr) Ne(y Operand) Expr { return x.binary(ne, y, I32) }

// Lt returns x < y.
func (x Expr) Lt(y Operand) Expr { return x.binary(lt, y, I32) }

// LtU returns x < y.
func (x Expr) LtU(y Operand) Expr { return x.binary(ltU, y, I32) }

// Gt returns x > y.
func (x Expr) Gt(y Operand) Expr { return x.binary(gt, y, I32) }

// GtU returns x > y.
func (x Expr) GtU(y Operand) Expr { return x.binary(gtU, y, I32) }

// Le returns x <= y.
func (x Expr) Le(y Operand) Expr { return x.binary(le, y, I32) }

// LeU returns x <= y.
func (x Expr) LeU(y Operand) Expr { return x.binary(leU, y, I32) }

// Ge returns x >= y.
func (x Expr) Ge(y Operand) Expr { return x.binary(ge, y, I32) }

// GeU returns x >= y.
func (x Expr) GeU(y Operand) Expr { return x.binary(geU, y, I32) }

// Abs returns the magnitude of a float.
func (x Expr) Abs() Expr { return x.unary(abs, F64) }

// Neg returns -x for a float.
func (x Expr) Neg() Expr { return x.unary(neg, F64) }

// Ceil rounds a float up.
func (x Expr) Ceil() Expr { return x.unary(ceil, F64) }

// Floor rounds a float down.
func (x Expr) Floor() Expr { return x.unary(floor, F64) }

// Sqrt returns the square root of a float.
func (x Expr) Sqrt() Expr { return x.unary(sqrt, F64) }

// TrailingZeros returns the number of zero bits below the lowest one that is set.
func (x Expr) TrailingZeros() Expr { return x.unary(ctz, x.typ) }

// Low returns the low half of an i64.
func (x Expr) Low() Expr { return x.unary(wrap, I32) }

// Wide returns an i32 extended with zeros to an i64.
func (x Expr) Wide() Expr { return x.unary(extend, I64) }

// ToFloat converts an integer to the f64 of the same value.
func (x Expr) ToFloat() Expr { return x.unary(convert, F64) }

// As returns the bits of an i64 or f64 as the type t, which is one of the two.
func (x Expr) As(t Type) Expr {
	if x.typ == t {
		return x
	}
	return x.unary(reinterpret, t)
}

// Select returns a if x is not zero, else b. Both are evaluated.
func (x Expr) Select(a Expr, b Operand) Expr {
	return Expr{a.typ, a.code + Const(a.typ, b).code + x.code + op(format.OpSelect)}
}

// Load returns the value of type t at the address x + offset.
func (x Expr) Load(t Type, offset int) Expr { return x.access(t, load.on(t), offset) }

// Load8 returns the byte at the address x + offset.
func (x Expr) Load8(offset int) Expr { return x.access(I32, op(format.OpLoad8), offset) }

// Load16 returns the 16 bits at the address x + offset.
func (x Expr) Load16(offset int) Expr { return x.access(I32, op(format.OpLoad16), offset) }

func (x Expr) access(t Type, instruction string, offset int) Expr {
	return Expr{t, x.must(I32).code + instruction + memArg(offset)}
}

func memArg(offset int) string { return op(0) + uleb(offset) }

// First keeps the first result of a call that has two.
func (x Expr) First() Expr { return Expr{x.typ, x.code + op(format.OpDrop)} }

// A Callee is a function that can be called: imported, or defined in the module.
type Callee struct {
	index int
	sig   Signature
}

// Call returns a call, whose type is that of its first result.
func (c Callee) Call(args ...Operand) Expr {
	return c.sig.result(c.sig.arguments(args) + op(format.OpCall) + uleb(c.index))
}

func (s Signature) arguments(args []Operand) string {
	if len(args) != len(s.Params) {
		panic("wasm: wrong number of arguments")
	}
	code := make([]byte, 0, 64)
	for i, arg := range args {
		code = append(code, Const(s.Params[i], arg).code...)
	}
	return string(code)
}

func (s Signature) result(code string) Expr {
	if len(s.Results) == 0 {
		return Expr{code: code}
	}
	return Expr{s.Results[0], code}
}
