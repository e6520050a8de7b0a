package codegen

import (
	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/resolve"
	"github.com/brinkcache/brink/scripts/lua/syntax"
	"github.com/brinkcache/brink/wasm"
)

// expr evaluates e to one value. It leaves the top as it found it.
func (g *generator) expr(e syntax.Expr) value {
	defer g.scope()()
	g.frame.fuel += nodeFuel
	if v := g.Global(e); v != heap.Nil {
		return constant(v)
	}
	switch e := e.(type) {
	case *syntax.Literal:
		if e.Token == syntax.Nil {
			return constant(heap.Nil)
		}
		return constant(heap.Bool(e.Token == syntax.True))
	case *syntax.Number:
		return constant(heap.Number(e.Value))
	case *syntax.String:
		return constant(g.target.String(e.Value))
	case *syntax.Vararg:
		return g.varargs(1)[0]
	case *syntax.VarargCount:
		return g.temp(g.fp.Sub(core.Varargs(g.fp.Expr, len(g.frame.Params))).ShrU(3).ToFloat(), resolve.Integer)
	case *syntax.Name:
		if v := g.Variable(e); v != nil {
			return g.load(v)
		}
		return g.global(e)
	case *syntax.Index:
		operands := g.operands(e.X, e.Key)
		return g.get(operands[0], operands[1], g.describe(e.Line, e.X))
	case *syntax.Call:
		if generate := g.intrinsic(e); generate != nil {
			return generate()
		}
		return g.temp(g.call(e).First(), g.ResultType(e))
	case *syntax.Function:
		return g.closure(e, nil)
	case *syntax.Unary:
		return g.unary(e)
	case *syntax.Binary:
		return g.binary(e)
	case *syntax.Concat:
		return g.concat(e)
	case *syntax.Paren:
		return g.expr(e.X)
	case *syntax.Table:
		return g.table(e)
	default:
		return g.exprPart(e.(*syntax.ExprPart))
	}
}

// global reads a global that is not constant: one that each run sets, or one that does not exist.
func (g *generator) global(name *syntax.Name) value {
	general := g.Run(core.GetField, g.target.Globals(), g.target.String(name.Text), g.fp, g.site(Site{Line: name.Line}))
	result := g.Local(i64)
	if addr := g.target.VariableAddr(name.Text); addr != 0 && g.fastPath() {
		g.Set(result, core.I32(addr).Load(i64, 0))
		g.Rarely(result.Eq(heap.Nil), func() { g.Set(result, general) })
	} else {
		g.Set(result, general)
	}
	return value{Expr: result.Expr, typ: resolve.Any, notNil: true, rooted: true}
}

func (g *generator) boolean(test wasm.Expr) value {
	return g.temp(core.I64(heap.False).Sub(test.Wide()), resolve.Boolean)
}

func (g *generator) unary(e *syntax.Unary) value {
	switch e.Op {
	case syntax.Not:
		return g.boolean(g.expr(e.X).boxed().GeU(heap.False))
	case syntax.Hash:
		return g.length(g.expr(e.X), g.describe(e.Line, e.X))
	}
	x := g.expr(e.X)
	return g.arithmetic(core.EventUnm, x, x, g.ArithmeticType(e.Op, x.typ, x.typ), g.describe(e.Line, e.X, e.X))
}

func (g *generator) binary(e *syntax.Binary) value {
	switch {
	case e.Op.IsComparison():
		return g.boolean(g.comparison(e))
	case e.Op.IsArithmetic():
		operands := g.operands(e.X, e.Y)
		x, y := operands[0], operands[1]
		t := g.ArithmeticType(e.Op, x.typ, y.typ)
		if n, ok := e.Y.(*syntax.Number); ok && n.Value == 2 && e.Op == syntax.Caret && x.typ.IsNumber() {
			return g.temp(x.float().Mul(x.float()), t)
		}
		return g.arithmetic(core.EventAdd+core.Event(e.Op-syntax.Plus), x, y, t, g.describe(e.Line, e.X, e.Y))
	}
	t := g.TypeOf(e)
	result := g.Local(representation(t))
	g.Block(func(done wasm.Label) {
		g.yieldIf(e.X, e.Op == syntax.Or, result, done)
		g.Set(result, g.expr(e.Y).As(result.Type()))
	})
	return value{Expr: result.Expr, typ: t}
}

// yieldIf sets result to e and branches to done if the truth of e is as given.
func (g *generator) yieldIf(e syntax.Expr, truth bool, result wasm.Var, done wasm.Label) {
	if and, ok := unwrap(e).(*syntax.Binary); ok && truth && and.Op == syntax.And {
		g.Block(func(skip wasm.Label) {
			g.branch(and.X, false, skip)
			g.yieldIf(and.Y, true, result, done)
		})
		return
	}
	v := g.expr(e)
	g.Set(result, v.As(result.Type()))
	g.branchOn(v, truth, done)
}

// arithmetic relies on every value that is not a number being a NaN: if the result is not one, it is right.
func (g *generator) arithmetic(op core.Event, x, y value, t resolve.Type, site Site) value {
	if x.typ.IsNumber() && y.typ.IsNumber() {
		return g.temp(g.Operate(op, x.float(), y.float()), t)
	}
	general := g.Run(core.Arithmetic[op], x.boxed(), y.boxed(), g.fp, g.site(site))
	if op == core.EventPow || !g.fastPath() {
		return g.temp(general, t)
	}
	result := g.Let(g.Operate(op, x.float(), y.float()))
	g.Rarely(result.Ne(result), func() { g.Set(result, general.As(f64)) })
	return value{Expr: result.Expr, typ: t}
}

func (g *generator) concat(e *syntax.Concat) value {
	g.rise()
	for _, operand := range e.Operands {
		g.push(g.expr(operand))
	}
	site := g.site(g.describe(e.Line, e.Operands...))
	return g.temp(g.Run(core.Concat, len(e.Operands), g.fp, site), g.TypeOf(e))
}

// branch jumps to target if the truth of e is as given.
func (g *generator) branch(e syntax.Expr, truth bool, target wasm.Label) {
	defer g.scope()()
	switch e := unwrap(e).(type) {
	case *syntax.Unary:
		if e.Op == syntax.Not {
			g.branch(e.X, !truth, target)
			return
		}
	case *syntax.Binary:
		switch {
		case e.Op.IsArithmetic():
		case e.Op.IsComparison():
			if test := g.comparison(e); truth {
				g.BrIf(target, test)
			} else {
				g.BrUnless(target, test)
			}
			return
		case truth == (e.Op == syntax.Or):
			g.branch(e.X, truth, target)
			g.branch(e.Y, truth, target)
			return
		default:
			g.Block(func(decided wasm.Label) {
				g.branch(e.X, !truth, decided)
				g.branch(e.Y, truth, target)
			})
			return
		}
	}
	g.branchOn(g.expr(e), truth, target)
}

func (g *generator) branchOn(v value, truth bool, target wasm.Label) {
	switch alwaysTrue := v.typ != resolve.Any && v.typ != resolve.Boolean; {
	case alwaysTrue && truth:
		g.Br(target)
	case alwaysTrue:
	case truth:
		g.BrIf(target, v.boxed().LtU(heap.False))
	default:
		g.BrIf(target, v.boxed().GeU(heap.False))
	}
}

// comparison returns a test, 0 or 1, that must be used at once and only once.
func (g *generator) comparison(e *syntax.Binary) wasm.Expr {
	switch e.Op {
	case syntax.Equal:
		return g.equality(e)
	case syntax.NotEqual:
		return g.equality(e).IsZero()
	}
	operands := g.operands(e.X, e.Y)
	x, y := operands[0], operands[1]
	if e.Op == syntax.Greater || e.Op == syntax.GreaterEqual {
		x, y = y, x
	}
	routine, test, opposite := core.Less, x.float().Lt(y.float()), x.float().Ge(y.float())
	if e.Op == syntax.LessEqual || e.Op == syntax.GreaterEqual {
		routine, test, opposite = core.LessEqual, x.float().Le(y.float()), x.float().Gt(y.float())
	}
	if x.typ.IsNumber() && y.typ.IsNumber() {
		return test
	}
	general := g.Run(routine, x.boxed(), y.boxed(), g.fp, g.site(Site{Line: e.Line}))
	if x.typ == resolve.String || y.typ == resolve.String || !g.fastPath() {
		return general
	}
	result := g.Let(test)
	g.Rarely(result.Or(opposite).IsZero(), func() { g.Set(result, general) }) // Neither holds for a NaN.
	return result.Expr
}

func (g *generator) equality(e *syntax.Binary) wasm.Expr {
	if test, ok := g.typeTest(e); ok {
		return test
	}
	operands := g.operands(e.X, e.Y)
	x, y := operands[0], operands[1]
	switch {
	case x.typ.IsNumber() || y.typ.IsNumber():
		return x.float().Eq(y.float())
	case g.comparesByIdentity(e.X, x) || g.comparesByIdentity(e.Y, y):
		return x.boxed().Eq(y.boxed())
	}
	general := g.Run(core.Equal, x.boxed(), y.boxed(), g.fp, g.site(Site{Line: e.Line}))
	if x.literal != 0 {
		x, y = y, x
	}
	if y.literal == 0 || !g.fastPath() {
		return general
	}
	// A string that has been interned, as all literals have, is told apart without reading it.
	result := g.Let(core.I32(0))
	g.If(core.Is(x.boxed(), heap.TagString), func() {
		interned := g.Let(x.boxed().Low().Load(i32, heap.StringInterned))
		g.Set(result, interned.Eq(y.literal.Addr()))
		g.Rarely(interned.IsZero(), func() { g.Set(result, general) })
	})
	return result.Expr
}

func (g *generator) comparesByIdentity(e syntax.Expr, v value) bool {
	_, isLiteral := e.(*syntax.Literal)
	return isLiteral || v.typ == resolve.Boolean || v.typ == resolve.Table && g.Plain ||
		g.Global(e).Type() == heap.TypeUserdata
}

// typeTest recognises type(x) == "name", and looks at the tag of x.
func (g *generator) typeTest(e *syntax.Binary) (test wasm.Expr, ok bool) {
	call, isCall := e.X.(*syntax.Call)
	name, isString := e.Y.(*syntax.String)
	if !isCall || !isString || g.CalledName(call) != "type" || g.intrinsic(call) == nil {
		return test, false
	}
	for t := range heap.NumTypes {
		if t.String() == name.Value {
			return core.HasType(g.expr(call.Args[0]).boxed(), t), true
		}
	}
	return test, false
}
