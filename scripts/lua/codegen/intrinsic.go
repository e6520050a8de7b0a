package codegen

import (
	"fmt"

	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/resolve"
	"github.com/brinkcache/brink/scripts/lua/syntax"
	"github.com/brinkcache/brink/wasm"
)

// A formula computes a library function from one number, or folds it over two or more.
type formula struct {
	unary func(x wasm.Expr) wasm.Expr
	fold  func(x, y wasm.Expr) wasm.Expr
	// binary is set if arguments after the second are not folded.
	binary bool
}

// formulas are the library functions that are generated in line.
var formulas = map[string]formula{
	"math.floor":  {unary: wasm.Expr.Floor},
	"math.ceil":   {unary: wasm.Expr.Ceil},
	"math.abs":    {unary: wasm.Expr.Abs},
	"math.sqrt":   {unary: wasm.Expr.Sqrt},
	"math.min":    {fold: func(x, y wasm.Expr) wasm.Expr { return y.Lt(x).Select(y, x) }},
	"math.max":    {fold: func(x, y wasm.Expr) wasm.Expr { return y.Gt(x).Select(y, x) }},
	"bit.tobit":   {unary: func(x wasm.Expr) wasm.Expr { return toBits(x).ToFloat() }},
	"bit.bnot":    {unary: func(x wasm.Expr) wasm.Expr { return toBits(x).Xor(-1).ToFloat() }},
	"bit.band":    {fold: bitwise(wasm.Expr.And)},
	"bit.bor":     {fold: bitwise(wasm.Expr.Or)},
	"bit.bxor":    {fold: bitwise(wasm.Expr.Xor)},
	"bit.lshift":  {fold: bitwise(wasm.Expr.Shl), binary: true},
	"bit.rshift":  {fold: bitwise(wasm.Expr.ShrU), binary: true},
	"bit.arshift": {fold: bitwise(wasm.Expr.Shr), binary: true},
	"bit.rol":     {fold: bitwise(rotation(wasm.Expr.Shl, wasm.Expr.ShrU)), binary: true},
	"bit.ror":     {fold: bitwise(rotation(wasm.Expr.ShrU, wasm.Expr.Shl)), binary: true},
}

func toBits(x wasm.Expr) wasm.Expr { return x.Add(core.Rounder).As(i64).Low() }

func bitwise(op func(wasm.Expr, wasm.Operand) wasm.Expr) func(x, y wasm.Expr) wasm.Expr {
	return func(x, y wasm.Expr) wasm.Expr { return op(toBits(x), toBits(y)).ToFloat() }
}

// rotation joins a shift with the opposite one that brings back the bits shifted out.
func rotation(out, back func(wasm.Expr, wasm.Operand) wasm.Expr) func(wasm.Expr, wasm.Operand) wasm.Expr {
	return func(x wasm.Expr, n wasm.Operand) wasm.Expr { return out(x, n).Or(back(x, core.I32(0).Sub(n))) }
}

// intrinsic returns a generator for a call that needs no frame and has exactly one result, or nil.
func (g *generator) intrinsic(call *syntax.Call) func() value {
	name, n := g.CalledName(call), len(call.Args)
	f, isFormula := formulas[name]
	switch {
	case !isFormula && name != "type" && name != "tonumber":
		return nil
	case n == 0 || (f.fold == nil) != (n == 1) || f.binary && n != 2:
		return nil
	case f.unary == nil && g.isMulti(call.Args[n-1]):
		return nil // Further values would count, or the lack of any.
	case name == "type":
		return func() value { return g.temp(g.Run(core.TypeName, g.expr(call.Args[0]).boxed()), resolve.String) }
	case name == "tonumber":
		return func() value { return g.toNumber(g.expr(call.Args[0])) }
	}
	return func() value { return g.apply(f, call) }
}

func (g *generator) toNumber(v value) value {
	if v.typ.IsNumber() {
		return v
	}
	result := g.temp(g.Run(core.ToNumber, v.boxed()), resolve.Any)
	result.rooted = true
	return result
}

func (g *generator) apply(f formula, call *syntax.Call) value {
	args := g.values(call.Args, len(call.Args))
	result := g.checkNumber(args[0], g.argumentSite(call, 1, heap.TypeNumber))
	if f.unary != nil {
		return g.temp(f.unary(result), g.ResultType(call))
	}
	for i, arg := range args[1:] {
		result = g.Let(f.fold(result, g.checkNumber(arg, g.argumentSite(call, i+2, heap.TypeNumber)))).Expr
	}
	return value{Expr: result, typ: g.ResultType(call)}
}

// argumentSite describes the check of argument i of a library function.
func (g *generator) argumentSite(call *syntax.Call, i int, want heap.Type) Site {
	name := g.describe(call.Line, call.Fn).Operands[0].Name
	return Site{Line: call.Line, Rejection: fmt.Sprintf("bad argument #%d to '%s' (%s expected, got %%s)", i, name, want)}
}

// checkNumber returns v as an f64, or raises the site's rejection.
func (g *generator) checkNumber(v value, site Site) wasm.Expr {
	if v.typ.IsNumber() {
		return v.float()
	}
	general := g.Run(core.CheckNumber, v.boxed(), g.fp, g.site(site))
	if !g.fastPath() {
		return g.Let(general).Expr
	}
	result := g.Let(v.float())
	g.Rarely(v.boxed().GeU(heap.FirstBoxed), func() { g.Set(result, general) })
	return result.Expr
}
