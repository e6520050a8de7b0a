package codegen

import (
	"fmt"

	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/resolve"
	"github.com/brinkcache/brink/scripts/lua/syntax"
	"github.com/brinkcache/brink/wasm"
)

// A part is a WebAssembly function that works on its parent's frame. It returns
// like a Lua function, or with one of these in place of the number of results.
const (
	partDone     = -1 // It ran to its end; an expression's value is the first result.
	partBreak    = -2 // It leaves a loop that is outside it.
	partTailCall = -3 // It has prepared a tail call; the first result is the site, then the count.

	// partSlots is the Lua stack charged for a part, so that the stack's size bounds the native stack too.
	partSlots = 8
)

var partSignature = wasm.Params(i32).Returns(i64, i32)

// part generates body as a function of its own, and returns the results of calling it.
func (g *generator) part(body func(p *generator) wasm.Expr) (first, outcome wasm.Var) {
	f := g.Module.Func(fmt.Sprint("part_of_function", g.frame.ID), partSignature)
	p := &generator{
		Emitter: core.Emitter{Func: f, Linkage: g.Linkage},
		unit:    g.unit, frame: g.frame, fp: f.Param(0), minTop: g.minTop + partSlots, inPart: true,
	}
	p.Pin(p.fp)
	p.Return(body(p), partDone)
	p.Insert(0, p.checkFrame)
	return g.LetBoth(f.Call(g.fp))
}

func (g *generator) exprPart(e *syntax.ExprPart) value {
	first, _ := g.part(func(p *generator) wasm.Expr { return p.expr(e.X).boxed() })
	return value{Expr: first.Expr, typ: resolve.Any}
}

func (g *generator) stmtPart(s *syntax.StmtPart) {
	first, outcome := g.part(func(p *generator) wasm.Expr {
		p.stmts(s.Body)
		return core.I64(heap.Nil)
	})
	g.If(outcome.Ne(partDone), func() {
		if g.exit != 0 {
			g.BrIf(g.exit, outcome.Eq(partBreak))
		}
		if !g.inPart {
			g.If(outcome.Eq(partTailCall), func() { g.finishTailCall(first.Low(), core.Tag(first.Expr)) })
		}
		g.Return(first, outcome)
	})
}

func (g *generator) breakLoop() {
	if g.exit == 0 {
		g.Return(heap.Nil, partBreak)
	} else {
		g.Br(g.exit)
	}
}

// finishTailCall replaces the function by the call that is prepared at a site.
func (g *generator) finishTailCall(count, site wasm.Expr) {
	if g.inPart {
		g.Return(site.Wide().Shl(32).Or(count.Wide()), partTailCall)
	} else {
		g.TailCall(g.Routine(core.TailCall), count, g.fp, site, g.home())
	}
}
