package codegen

import (
	"slices"

	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/resolve"
	"github.com/brinkcache/brink/scripts/lua/syntax"
	"github.com/brinkcache/brink/wasm"
)

const (
	// nodeFuel is the fuel for one node of the tree.
	nodeFuel = 2
	// maxFrameSlots bounds nested argument lists, which cannot be cut into parts. Lua 5.1 allows 250.
	maxFrameSlots = 1000
)

// frame is the state of one Lua function, shared by its parts.
type frame struct {
	*resolve.Function
	storage map[*resolve.Variable]storage
	top     int // The first free slot.
	size    int // The most slots in use.
	fuel    int // The cost of the code generated since the start of the innermost loop or function.
	heat    int
}

// storage is where a variable lives. For a variable in a cell, it holds the cell.
type storage struct {
	local wasm.Var // Unless the variable is InFrame.
	slot  int      // 0 if it needs none.
}

// A generator writes one WebAssembly function: a Lua function, or a part of one.
type generator struct {
	core.Emitter
	*unit
	frame *frame
	fp    wasm.Var
	// minTop is the lowest slot at which a callee's frame may start.
	minTop int
	// exit leaves the innermost loop, unless that is outside this part.
	exit   wasm.Label
	inPart bool
	stores int // To slots, since the start of the innermost loop.
	// counters holds, as an i64, each loop variable that is counted as one.
	counters map[*resolve.Variable]wasm.Var
}

func (u *unit) function(fn *resolve.Function) {
	fr := &frame{Function: fn, storage: map[*resolve.Variable]storage{}, top: core.HeaderSlots, heat: min(fn.ID, 1)}
	f := u.bodies[fn.ID]
	g := &generator{Emitter: core.Emitter{Func: f, Linkage: &u.linkage}, unit: u, frame: fr, fp: f.Param(0), minTop: core.MinFrameSlots}

	g.Pin(g.fp)
	slots := g.take(len(fn.Params))
	for i, name := range fn.Params {
		g.bindParam(u.Variable(name), slots+i)
	}
	g.block(fn.Body)
	g.Return(heap.Nil, 0)
	g.Insert(0, g.prologue)
}

// prologue pays for the function's straight-line code, and checks its stack and arguments.
func (g *generator) prologue() {
	count, params := g.Param(1), len(g.frame.Params)
	size := (max(g.frame.size, g.minTop) + core.SpareSlots) * heap.Word
	fuel := g.Spend(g.frame.fuel + nodeFuel)
	if g.frame.IsVararg {
		g.Set(g.fp, g.Run(core.EnterVararg, g.fp, count, params, size))
	} else {
		short := fuel.Or(g.StackLimit.Sub(g.fp).Sub(size)).Or(count.Sub(params))
		g.Rarely(short.Lt(0), func() { g.Do(g.Run(core.Enter, g.fp, count, params, size)) })
	}
	g.checkFrame()
}

// checkFrame checks the whole frame against the bounds of memory, so that no access to a slot needs to.
func (g *generator) checkFrame() { g.Do(g.slot(g.frame.size + core.HeaderSlots)) }

// home returns the frame at which the function was called, where its results go.
func (g *generator) home() wasm.Expr {
	if g.frame.IsVararg {
		return core.Home(g.fp.Expr)
	}
	return g.fp.Expr
}

// take reserves n slots and returns the first.
func (g *generator) take(n int) int {
	fr := g.frame
	fr.top += n
	fr.size = max(fr.size, fr.top)
	return fr.top - n
}

// scope frees the slots taken from now until the function that it returns is called.
func (g *generator) scope() (end func()) {
	top := g.frame.top
	return func() { g.frame.top = top }
}

// rise moves the top to where a callee's frame may start, and returns it.
func (g *generator) rise() int {
	g.take(max(0, g.minTop-g.frame.top))
	return g.frame.top
}

func (g *generator) slot(i int) wasm.Expr { return g.fp.Load(i64, i*heap.Word) }

func (g *generator) slotAddr(i int) wasm.Expr { return g.fp.Add(i * heap.Word) }

func (g *generator) setSlot(i int, x wasm.Expr) {
	g.stores++
	g.Store(x.Type(), g.fp, i*heap.Word, x)
}

// push stores a value in a new slot.
func (g *generator) push(v value) { g.setSlot(g.take(1), v.Expr) }

// site registers an operation that may use the stack from the current top.
func (g *generator) site(s Site) int {
	defer g.scope()()
	return g.siteAt(g.rise(), s)
}

func (g *generator) siteAt(top int, s Site) int {
	if top > min(g.minTop+maxFrameSlots, core.MaxSiteTop) || len(g.Sites) == core.MaxSites {
		g.tooComplex(s.Line)
	}
	g.Sites = append(g.Sites, s)
	return (len(g.Sites)-1)<<core.SiteTopBits | top
}

// fastPath reports whether the operation being generated gets an inline fast path.
func (g *generator) fastPath() bool {
	budget := &g.fastPaths[min(g.frame.heat, resolve.MaxHeat)]
	*budget--
	return *budget >= 0
}

// withFallback runs fast, which branches to slow where it cannot go on.
func (g *generator) withFallback(fast func(slow wasm.Label), fallback func()) {
	g.Block(func(done wasm.Label) {
		g.Block(func(slow wasm.Label) {
			fast(slow)
			g.Br(done)
		})
		fallback()
	})
}

// alloc returns the address of size uninitialised bytes, all checked against the bounds of memory.
func (g *generator) alloc(size int) (addr wasm.Var) {
	if g.frame.heat > 0 && g.fastPath() {
		addr = g.Alloc(size)
	} else {
		addr = g.Let(g.Run(core.Allocate, size))
	}
	g.Do(addr.Load(i64, size-heap.Word))
	return addr
}

// representation returns the WebAssembly type in which values of a Lua type are held.
func representation(t resolve.Type) wasm.Type {
	if t.IsNumber() {
		return f64
	}
	return i64
}

func (g *generator) bindParam(v *resolve.Variable, slot int) {
	arg := value{Expr: g.fp.Load(representation(v.Type), slot*heap.Word), typ: v.Type}
	if v.InCell {
		g.bind(v, slot, arg)
		return
	}
	g.frame.storage[v] = storage{local: g.Let(arg.Expr), slot: slot}
}

// declare brings a variable into scope.
func (g *generator) declare(name *syntax.Name, initial value) {
	v := g.Variable(name)
	if v.Constant != nil {
		return
	}
	slot := 0
	if v.InCell || v.InFrame || mayRefer(v.Type) {
		slot = g.take(1)
	}
	g.bind(v, slot, initial)
}

func (g *generator) bind(v *resolve.Variable, slot int, initial value) {
	var held wasm.Expr
	if v.InCell {
		cell := g.alloc(heap.Word)
		g.Store(initial.Type(), cell, 0, initial.Expr)
		held = core.Box(heap.TagCell, cell.Expr)
	} else {
		held = initial.As(representation(v.Type))
	}
	local := g.Let(held)
	g.frame.storage[v] = storage{local, slot}
	if slot != 0 {
		g.setSlot(slot, local.Expr)
	}
}

// held returns what a closure captures of a variable: its value, or its cell.
func (g *generator) held(v *resolve.Variable) wasm.Expr {
	t := representation(v.Type)
	if v.InCell {
		t = i64
	}
	switch {
	case v.Owner != g.frame.Function:
		closure := g.fp.Load(i32, core.FrameFunction)
		return g.Let(closure.Load(t, heap.ClosureUpvalues+slices.Index(g.frame.Upvalues, v)*heap.Word)).Expr
	case v.InFrame:
		return g.Let(g.fp.Load(t, g.frame.storage[v].slot*heap.Word)).Expr
	}
	return g.frame.storage[v].local.Expr
}

func (g *generator) load(v *resolve.Variable) value {
	switch {
	case v.Constant != nil:
		return g.expr(v.Constant)
	case v.InCell:
		return g.temp(g.held(v).Low().Load(representation(v.Type), 0), v.Type)
	}
	return value{Expr: g.held(v), typ: v.Type, rooted: true, whole: g.counters[v].Expr}
}

func (g *generator) store(v *resolve.Variable, to value) {
	x := to.As(representation(v.Type))
	if v.InCell {
		g.Store(x.Type(), g.held(v).Low(), 0, x)
		return
	}
	s := g.frame.storage[v]
	if !v.InFrame {
		g.Set(s.local, x)
		x = s.local.Expr
	}
	if v.InFrame || mayRefer(v.Type) {
		g.setSlot(s.slot, x)
	}
}

// closure makes a closure of a function literal. Self is the variable that will hold it, if the function can see that.
func (g *generator) closure(literal *syntax.Function, self *resolve.Variable) value {
	fn := g.Program.Function(literal)
	g.function(fn)
	addr := g.alloc(heap.ClosureUpvalues + len(fn.Upvalues)*heap.Word)
	g.Store(i64, addr, heap.ClosureCode, g.firstCode.Add(fn.ID).Wide().Or(len(fn.Upvalues)<<(8*heap.ClosureCount)))
	result := value{Expr: core.Box(heap.TagFunction, addr.Expr), typ: resolve.Any, notNil: true}
	for i, v := range fn.Upvalues {
		held := result.Expr
		if v != self {
			held = g.held(v)
		}
		g.Store(held.Type(), addr, heap.ClosureUpvalues+i*heap.Word, held)
	}
	return result
}
