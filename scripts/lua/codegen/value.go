package codegen

import (
	"math"
	"slices"

	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/resolve"
	"github.com/brinkcache/brink/scripts/lua/syntax"
	"github.com/brinkcache/brink/wasm"
)

// A value is the result of an expression that has been evaluated. Its Expr is an
// i64 or f64 that has no effects and reads only locals, so it can be used later and often.
type value struct {
	wasm.Expr
	typ    resolve.Type
	notNil bool
	// rooted is set if the collector can already reach it.
	rooted bool
	// literal is the interned string that it is known to be, or 0.
	literal heap.Value
	// whole is the same number as an i64, or the zero Expr if that is not at hand.
	whole wasm.Expr
	// index is the small positive integer that it is known to be, or 0.
	index uint16
}

func (v value) boxed() wasm.Expr { return v.As(i64) }

func (v value) float() wasm.Expr { return v.As(f64) }

func (v value) mayBeNil() bool { return v.typ == resolve.Any && !v.notNil }

func mayRefer(t resolve.Type) bool { return t > resolve.Boolean }

func constant(v heap.Value) value {
	c := value{Expr: core.I64(v), typ: resolve.Any, rooted: true, notNil: v != heap.Nil}
	switch v.Type() {
	case heap.TypeNumber:
		c.Expr, c.typ = wasm.Const(f64, v.Float()), resolve.NumberType(v.Float())
		if index := uint16(min(max(v.Float(), 0), math.MaxUint16)); heap.Int(int(index)) == v {
			c.index = index
		}
	case heap.TypeBoolean:
		c.typ = resolve.Boolean
	case heap.TypeString:
		c.typ, c.literal = resolve.String, v
	}
	return c
}

// temp evaluates x now.
func (g *generator) temp(x wasm.Expr, t resolve.Type) value {
	return value{Expr: g.Let(x.As(representation(t))).Expr, typ: t}
}

// keep roots v, until the end of the scope, if evaluating the later expressions may collect.
func (g *generator) keep(v value, later ...syntax.Expr) value {
	if !v.rooted && mayRefer(v.typ) && slices.ContainsFunc(later, g.mayCollect) {
		g.push(v)
		v.rooted = true
	}
	return v
}

func (g *generator) mayCollect(e syntax.Expr) bool {
	switch e := e.(type) {
	case nil, *syntax.Literal, *syntax.Number, *syntax.String, *syntax.Vararg, *syntax.Name, *syntax.Function:
		return false
	case *syntax.Paren:
		return g.mayCollect(e.X)
	case *syntax.Index:
		return !g.Plain || g.mayCollect(e.Key) || g.mayCollect(e.X)
	case *syntax.Unary:
		return !g.Plain || g.mayCollect(e.X)
	case *syntax.Binary:
		return !g.Plain || g.mayCollect(e.Y) || g.mayCollect(e.X)
	}
	return true
}

// operands evaluates expressions in order, each to one value, and keeps them until the end of the
// scope. Like Lua 5.1, it reads one of the function's own locals after the operands that follow it.
func (g *generator) operands(list ...syntax.Expr) []value {
	values := make([]value, len(list))
	for i, e := range list {
		if !g.isOwnLocal(e) {
			values[i] = g.keep(g.expr(e), list[i+1:]...)
		}
	}
	for i, e := range list {
		if g.isOwnLocal(e) {
			values[i] = g.expr(e)
		}
	}
	return values
}

func (g *generator) isOwnLocal(e syntax.Expr) bool {
	name, ok := unwrap(e).(*syntax.Name)
	return ok && g.Variable(name) != nil && g.Variable(name).Owner == g.frame.Function
}

func unwrap(e syntax.Expr) syntax.Expr {
	for {
		paren, ok := e.(*syntax.Paren)
		if !ok {
			return e
		}
		e = paren.X
	}
}

// values evaluates a list of expressions to exactly n values.
func (g *generator) values(list []syntax.Expr, n int) []value {
	defer g.scope()()
	values := make([]value, 0, max(n, len(list)))
	for i, e := range list {
		if want := n - i; i == len(list)-1 && want > 1 && g.isMulti(e) {
			return append(values, g.several(e, want)...)
		}
		values = append(values, g.keep(g.expr(e), list[i+1:]...))
	}
	for len(values) < n {
		values = append(values, constant(heap.Nil))
	}
	return values[:n]
}

// several evaluates a call or "..." to exactly n values.
func (g *generator) several(e syntax.Expr, n int) []value {
	call, ok := e.(*syntax.Call)
	if !ok {
		return g.varargs(n)
	}
	frame := g.rise()
	first, count := g.LetBoth(g.call(call))
	values := g.results(frame, first, count, n)
	values[0].typ = g.ResultType(call)
	return values
}

// results reads n results of a call whose frame was at the given slot.
func (g *generator) results(frame int, first, count wasm.Var, n int) []value {
	g.frame.size = max(g.frame.size, frame+n)
	values := []value{{Expr: first.Expr, typ: resolve.Any}}
	for i := 1; i < n; i++ {
		values = append(values, g.temp(count.Gt(i).Select(g.slot(frame+i), heap.Nil), resolve.Any))
	}
	return values
}

func (g *generator) varargs(n int) []value {
	start := g.Let(core.Varargs(g.fp.Expr, len(g.frame.Params)))
	g.frame.size = max(g.frame.size, n) // The slots read past the last argument are within the frame.
	values := make([]value, n)
	for i := range values {
		present := start.Add(i * heap.Word).LtU(g.fp)
		values[i] = g.temp(present.Select(start.Load(i64, i*heap.Word), heap.Nil), resolve.Any)
	}
	return values
}

// pushAll evaluates a list of expressions into new slots, and returns the number of values.
func (g *generator) pushAll(list []syntax.Expr) (count wasm.Expr) {
	for i, e := range list {
		if i == len(list)-1 && g.isMulti(e) {
			return g.pushMulti(e).Add(i)
		}
		g.push(g.expr(e))
	}
	return core.I32(len(list))
}

// pushMulti puts all the values of a call or "..." at the top, which must have risen.
func (g *generator) pushMulti(e syntax.Expr) (count wasm.Var) {
	at := g.frame.top
	call, ok := e.(*syntax.Call)
	if !ok {
		return g.Let(g.Run(core.PushVarargs, g.slotAddr(at), g.fp, len(g.frame.Params)))
	}
	first, count := g.LetBoth(g.call(call))
	g.setSlot(at, first.Expr)
	return count
}

// isMulti reports whether e may have other than one value.
func (g *generator) isMulti(e syntax.Expr) bool {
	if call, ok := e.(*syntax.Call); ok {
		return g.intrinsic(call) == nil && (call.Method != nil || !g.target.HasOneResult(g.Global(call.Fn)))
	}
	return syntax.IsMulti(e)
}

// describe names operands as Lua 5.1's error messages do.
func (g *generator) describe(line int, operands ...syntax.Expr) Site {
	site := Site{Line: line, Operands: make([]Operand, len(operands))}
	for i, e := range operands {
		switch e := unwrap(e).(type) {
		case *syntax.Name:
			site.Operands[i] = Operand{"upvalue", e.Text}
			if g.Variable(e) == nil {
				site.Operands[i].Kind = "global"
			} else if g.isOwnLocal(e) {
				site.Operands[i].Kind = "local"
			}
		case *syntax.Index:
			site.Operands[i] = Operand{"field", "?"}
			if key, ok := e.Key.(*syntax.String); ok {
				site.Operands[i].Name = key.Value
			}
		}
	}
	return site
}
