package codegen

import (
	"math"

	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/resolve"
	"github.com/brinkcache/brink/scripts/lua/syntax"
	"github.com/brinkcache/brink/wasm"
)

// A numeric loop counts in integers wherever that gives the same values. wazero keeps a loop's
// variables on its stack, and a float takes longer to come back from there than most turns take.

const (
	// maxCounted bounds the numbers that are counted as integers, whose sums are then exact as floats too.
	maxCounted = 1 << 50
	// A loop with literals up to these would take about a day to pass maxCounted.
	maxLiteralStart = 1 << 31
	maxLiteralStep  = 16
)

func (g *generator) numericFor(s *syntax.NumericFor) {
	values := g.values([]syntax.Expr{s.Start, s.Limit, s.Step}, 3)
	check := func(i int, what string) wasm.Var {
		return g.Let(g.checkNumber(values[i], Site{Line: s.Line, Rejection: "'for' " + what + " must be a number"}))
	}
	start, limit, step := check(0, "initial value"), check(1, "limit"), check(2, "step")
	first, isFirst := wholeLiteral(s.Start, maxLiteralStart)
	if stride, ok := wholeLiteral(s.Step, maxLiteralStep); ok && isFirst && stride > 0 {
		g.countUp(s, first, stride, limit)
	} else {
		g.countInRuns(s, start, limit, step)
	}
}

func wholeLiteral(e syntax.Expr, most float64) (int, bool) {
	n, ok := e.(*syntax.Number)
	if !ok || math.Abs(n.Value) > most || resolve.NumberType(n.Value) != resolve.Integer {
		return 0, false
	}
	return int(n.Value), true
}

// countUp is the usual loop, whose variable also serves as an array index with no conversion.
func (g *generator) countUp(s *syntax.NumericFor, first, stride int, limit wasm.Var) {
	g.If(limit.Ge(first), func() {
		n := g.Let(core.I64(first))
		last := g.Let(limit.Lt(maxCounted).Select(core.Whole(limit.Floor()), maxCounted))
		g.loop(func(again func()) {
			g.declare(s.Var, value{Expr: n.ToFloat(), typ: resolve.Integer})
			if v := g.Variable(s.Var); !v.Assigned {
				if g.counters == nil {
					g.counters = map[*resolve.Variable]wasm.Var{}
				}
				g.counters[v] = n
			}
			g.stmts(s.Body)
			g.Set(n, n.Add(stride))
			g.If(n.Le(last), again)
		})
	})
}

// countInRuns is any loop. Its variable is a float plus an integer offset. If the loop is over small whole
// numbers, one run of offsets covers it. If not, each run is a single turn, and the float takes the steps.
func (g *generator) countInRuns(s *syntax.NumericFor, base, limit, step wasm.Var) {
	g.Set(base, base.Sub(step).Add(step)) // Lua 5.1 steps back before the first turn, which may round, or turn -0 into 0.
	sign := g.Let(step.Gt(0).Select(core.I64(math.Float64bits(1)), math.Float64bits(-1)).As(f64))
	end := g.Let(limit.Mul(sign))
	more := base.Mul(sign).Le(end)
	g.If(more, func() {
		whole := g.Let(base.Floor().Eq(base).And(step.Floor().Eq(step)).And(base.Abs().Add(limit.Abs()).Add(step.Abs()).Lt(maxCounted)))
		reach := g.Let(whole.Select(core.Whole(end.Floor().Sub(base.Mul(sign))), 0))
		stride := g.Let(whole.Select(core.Whole(step.Expr), 1))
		g.breakable(func() {
			g.Loop(func(nextRun wasm.Label) {
				offset := g.Let(core.I64(0))
				g.turns(func(again func()) {
					g.declare(s.Var, value{Expr: base.Add(offset.ToFloat()), typ: resolve.Number})
					g.stmts(s.Body)
					g.Set(offset, offset.Add(stride))
					g.If(offset.Add(reach).LeU(reach.Shl(1)), again) // Within reach on either side.
				})
				g.Set(base, base.Add(step))
				g.BrIf(nextRun, whole.IsZero().And(more))
			})
		})
	})
}
