package codegen

import (
	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/syntax"
	"github.com/brinkcache/brink/wasm"
)

// maxDirectResults is the most results that a return statement holds in locals.
const maxDirectResults = 8

// A preparedCall has its function and arguments in the frame at a slot.
type preparedCall struct {
	frame int
	fn    wasm.Expr
	count wasm.Expr
	site  int
}

func (g *generator) prepare(e *syntax.Call) preparedCall {
	defer g.scope()()
	c := preparedCall{frame: g.rise()}
	fn, site := g.expr(e.Fn), g.describe(e.Line, e.Fn)
	g.take(core.HeaderSlots)
	if e.Method != nil {
		g.push(fn)
		fn = g.method(fn, e.Method, site)
		site.Operands = []Operand{{"method", e.Method.Value}}
	}
	c.fn = g.Let(fn.boxed()).Expr
	g.setSlot(c.frame+1, c.fn)
	if c.count = g.pushAll(e.Args); e.Method != nil {
		c.count = c.count.Add(1)
	}
	site.IsCall = true
	c.site = g.siteAt(c.frame, site)
	return c
}

// call prepares a call and returns the expression that makes it, which has two results and must
// be used at once. The callee's frame is where rise would put the top.
func (g *generator) call(e *syntax.Call) wasm.Expr {
	c := g.prepare(e)
	var direct wasm.Callee
	if fn := g.Program.Callee(e); fn != nil {
		direct = g.funcs[fn.ID]
	} else if name := g.CalledName(e); name != "" {
		routine, _ := core.Builtin(name)
		direct = g.Routine(routine)
	} else {
		return g.callValue(c)
	}
	g.setSlot(c.frame, core.I64(c.site))
	return direct.Call(g.slotAddr(c.frame), c.count)
}

func (g *generator) callStmt(e *syntax.Call) {
	if g.Catches || e.Method != nil || !g.target.CanPostpone(g.Global(e.Fn)) {
		g.expr(e)
		return
	}
	c := g.prepare(e)
	g.Do(g.Run(core.Postpone, c.count, g.fp, c.site))
}

// callValue calls whatever a prepared call holds. In line, each call has its own indirect jump to predict.
func (g *generator) callValue(c preparedCall) wasm.Expr {
	if !g.fastPath() {
		return g.Run(core.Call, c.count, g.fp, c.site)
	}
	fn, count := g.Let(c.fn), g.Let(c.count)
	g.setSlot(c.frame, core.I64(c.site))
	g.Rarely(core.IsNot(c.fn, heap.TagFunction), func() {
		g.Do(g.Run(core.HostCallable, count, g.fp, c.site))
		g.Set(fn, g.slot(c.frame+1))
		g.Set(count, count.Add(1))
	})
	return g.CallIndirect(core.LuaSignature, fn.Low().Load(i32, heap.ClosureCode), g.slotAddr(c.frame), count)
}

func (g *generator) returnValues(list []syntax.Expr) {
	switch n := len(list); {
	case n == 0:
		g.Return(heap.Nil, 0)
	case n <= maxDirectResults && !g.isMulti(list[n-1]):
		g.returnFixed(g.values(list, n))
	default:
		if call, ok := list[0].(*syntax.Call); ok && n == 1 && g.CalledName(call) == "" { // A library function replaces no caller.
			c := g.prepare(call)
			g.finishTailCall(c.count, core.I32(c.site))
			return
		}
		start := g.rise()
		count := g.pushAll(list)
		g.ReturnIf(count.Eq(1), g.slot(start), 1)
		g.ReturnAll(g.Run(core.Results, g.home(), g.slotAddr(start), count))
	}
}

func (g *generator) returnFixed(values []value) {
	if len(values) > 1 {
		home := g.Let(g.home())
		for i := len(values) - 1; i > 0; i-- {
			g.Store(values[i].Type(), home, i*heap.Word, values[i].Expr)
		}
	}
	g.Return(values[0].boxed(), len(values))
}
