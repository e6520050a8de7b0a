package codegen

import (
	"slices"

	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/syntax"
	"github.com/brinkcache/brink/wasm"
)

func (g *generator) block(body []syntax.Stmt) {
	defer g.scope()()
	g.stmts(body)
}

func (g *generator) stmts(body []syntax.Stmt) {
	for _, s := range body {
		switch s := s.(type) {
		case *syntax.Local:
			for i, v := range g.values(s.Values, len(s.Names)) {
				g.declare(s.Names[i], v)
			}
		case *syntax.LocalFunction:
			g.localFunction(s)
		case *syntax.StmtPart:
			g.stmtPart(s)
		default:
			g.stmt(s)
		}
	}
}

// stmt generates a statement that leaves no variable in scope.
func (g *generator) stmt(s syntax.Stmt) {
	defer g.scope()()
	switch s := s.(type) {
	case *syntax.Assign:
		g.assign(s)
	case *syntax.CallStmt:
		g.callStmt(s.Call)
	case *syntax.Do:
		g.stmts(s.Body)
	case *syntax.If:
		g.conditional(s)
	case *syntax.While:
		g.loop(func(again func()) {
			g.branch(s.Cond, false, g.exit)
			g.stmts(s.Body)
			again()
		})
	case *syntax.Repeat:
		g.loop(func(again func()) {
			g.stmts(s.Body)
			g.branch(s.Cond, true, g.exit)
			again()
		})
	case *syntax.NumericFor:
		g.numericFor(s)
	case *syntax.GenericFor:
		g.genericFor(s)
	case *syntax.Return:
		g.returnValues(s.Values)
	case *syntax.Break:
		g.breakLoop()
	}
}

func (g *generator) localFunction(s *syntax.LocalFunction) {
	v := g.Variable(s.Name)
	if v.InCell {
		g.declare(s.Name, constant(heap.Nil))
		g.store(v, g.closure(s.Function, nil))
	} else {
		g.declare(s.Name, g.closure(s.Function, v))
	}
}

func (g *generator) conditional(s *syntax.If) {
	then := func(after func()) {
		g.Block(func(skip wasm.Label) {
			g.branch(s.Cond, false, skip)
			g.block(s.Then)
			after()
		})
	}
	if len(s.Else) == 0 {
		then(func() {})
		return
	}
	g.Block(func(done wasm.Label) {
		then(func() { g.Br(done) })
		g.block(s.Else)
	})
}

// assign evaluates tables and keys, then values, and stores from right to left, as Lua 5.1 does.
func (g *generator) assign(s *syntax.Assign) {
	if index, ok := s.Targets[0].(*syntax.Index); ok && len(s.Targets) == 1 && len(s.Values) == 1 {
		operands := g.operands(index.X, index.Key, s.Values[0])
		g.set(operands[0], operands[1], operands[2], g.describe(s.Line, index.X))
		return
	}
	// With several targets, one store may change a variable that another reads, or collect.
	settle := func(v value) value {
		if len(s.Targets) == 1 && len(s.Values) == 1 || v.literal != 0 {
			return v
		}
		v.Expr = g.Let(v.Expr).Expr
		if mayRefer(v.typ) {
			g.push(v)
		}
		return v
	}
	places := make([][2]value, len(s.Targets))
	for i, target := range s.Targets {
		if index, ok := target.(*syntax.Index); ok {
			places[i][0] = settle(g.expr(index.X))
			places[i][1] = settle(g.expr(index.Key))
		}
	}
	values := g.values(s.Values, len(s.Targets))
	for i := range values {
		values[i] = settle(values[i])
	}
	for i, target := range slices.Backward(s.Targets) {
		if index, ok := target.(*syntax.Index); ok {
			g.set(places[i][0], places[i][1], values[i], g.describe(s.Line, index.X))
		} else if name := target.(*syntax.Name); g.Variable(name) != nil {
			g.store(g.Variable(name), values[i])
		} else {
			g.set(constant(g.target.Globals()), constant(g.target.String(name.Text)), values[i], Site{Line: s.Line})
		}
	}
}
