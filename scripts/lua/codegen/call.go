package codegen

import (
	"slices"

	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/syntax"
	"github.com/brinkcache/brink/wasm"
)

// maxDirectValues is the most results of a return statement, or arguments of a postponed call, that are held in locals.
const maxDirectValues = 8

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
	switch n := len(e.Args); {
	case g.MayCatch(g.frame.Function) || e.Method != nil || !g.target.CanPostpone(g.Global(e.Fn)):
		g.expr(e)
	case n > maxDirectValues || n > 0 && g.isMulti(e.Args[n-1]):
		c := g.prepare(e)
		g.Do(g.Run(core.Postpone, c.count, g.fp, c.site))
	default:
		g.enqueue(e)
	}
}

// enqueue postpones a call, and writes its function and arguments straight into the queue.
func (g *generator) enqueue(e *syntax.Call) {
	values, site := append([]value{g.expr(e.Fn)}, g.values(e.Args, len(e.Args))...), g.describe(e.Line, e.Fn)
	site.IsCall = true
	frame := g.Let(g.Run(core.Enqueue, len(e.Args), g.fp, g.site(site)))
	for i, v := range slices.Backward(values) { // The first store then checks the bounds for all.
		g.Store(v.Type(), frame, core.FrameFunction+i*heap.Word, v.Expr)
	}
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
	case n <= maxDirectValues && !g.isMulti(list[n-1]):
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
