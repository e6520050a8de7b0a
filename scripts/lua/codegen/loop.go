package codegen

import (
	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/resolve"
	"github.com/brinkcache/brink/scripts/lua/syntax"
	"github.com/brinkcache/brink/wasm"
)

// loop writes a loop whose every turn starts by paying for itself. Body sets up the next turn, and starts it with again.
func (g *generator) loop(body func(again func())) { g.breakable(func() { g.turns(body) }) }

// breakable writes the code that a break statement leaves.
func (g *generator) breakable(body func()) {
	outer := g.exit
	g.Block(func(exit wasm.Label) {
		g.exit = exit
		body()
	})
	g.exit = outer
}

func (g *generator) turns(body func(again func())) {
	defer g.scope()()
	fr, outerFuel, outerStores := g.frame, g.frame.fuel, g.stores
	top := g.slotAddr(fr.top)
	fr.heat++
	fr.fuel, g.stores = nodeFuel, 0
	// Fuel is tested beside the jump back, and refilled outside the inner loop, which so takes one jump less a turn.
	g.Loop(func(refuel wasm.Label) {
		g.Rarely(g.Fuel.Lt(0), func() { g.Do(g.Run(core.HostTick, top)) })
		g.Loop(func(turn wasm.Label) {
			start := g.Mark()
			body(func() {
				g.BrIf(turn, g.Fuel.Ge(0))
				g.Br(refuel)
			})
			g.Insert(start, func() {
				if g.Spend(fr.fuel); g.stores > 1 {
					g.checkFrame() // What wazero knew of the bounds does not reach into a loop.
				}
			})
		})
	})
	fr.heat--
	fr.fuel, g.stores = outerFuel, outerStores
}

func (g *generator) genericFor(s *syntax.GenericFor) {
	if call, ok := s.Values[0].(*syntax.Call); ok && len(s.Values) == 1 && len(call.Args) == 1 {
		if name := g.CalledName(call); (name == "ipairs" || name == "pairs") && g.loopFastPath() {
			g.traversal(s, call, name == "ipairs")
			return
		}
	}
	state := g.frame.top
	for _, v := range g.values(s.Values, 3) {
		g.push(v)
	}
	site := Site{Line: s.Line}
	g.loop(func(again func()) {
		end := g.scope()
		frame := g.rise()
		g.take(core.HeaderSlots + 2)
		iterator := g.Let(g.slot(state)).Expr
		for i, v := range [...]wasm.Expr{iterator, g.slot(state + 1), g.slot(state + 2)} {
			g.setSlot(frame+1+i, v)
		}
		first, count := g.LetBoth(g.callValue(preparedCall{frame, iterator, core.I32(2), g.siteAt(frame, site)}))
		g.BrIf(g.exit, first.Eq(heap.Nil))
		g.setSlot(state+2, first.Expr)
		values := g.results(frame, first, count, len(s.Names))
		end()
		g.turn(s, again, values...)
	})
}

func (g *generator) loopFastPath() bool {
	g.frame.heat++
	defer func() { g.frame.heat-- }()
	return g.fastPath()
}

// turn runs the body of a generic loop with the given values.
func (g *generator) turn(s *syntax.GenericFor, again func(), values ...value) {
	for i, name := range s.Names {
		if i == len(values) {
			values = append(values, constant(heap.Nil))
		}
		g.declare(name, values[i])
	}
	g.stmts(s.Body)
	again()
}

// traversal is a loop over ipairs(t) or pairs(t), with no calls.
func (g *generator) traversal(s *syntax.GenericFor, call *syntax.Call, inOrder bool) {
	table := g.expr(call.Args[0])
	if table.typ != resolve.Table {
		g.If(core.IsNot(table.boxed(), heap.TagTable), func() {
			g.Do(g.Run(core.HostReject, table.boxed(), g.fp, g.site(g.argumentSite(call, 1, heap.TypeTable))))
			g.Unreachable()
		})
	}
	g.push(table)
	t, cursor := g.Let(table.boxed().Low()), g.Let(core.I32(0))
	g.loop(func(again func()) {
		key, element := g.Local(i64), g.Local(i64)
		if inOrder {
			g.Set(key, core.FromInt(cursor.Add(1)))
			g.IfElse(cursor.LtU(t.Load(i32, heap.TableExtent)),
				func() { g.Set(element, core.Element(t, cursor.Expr).Load(i64, 0)) },
				func() { g.Set(element, g.Run(core.RawGet, t, key)) })
			g.BrIf(g.exit, element.Eq(heap.Nil))
			g.Set(cursor, cursor.Add(1))
		} else {
			g.Step(t, cursor, key, element, g.exit)
		}
		g.turn(s, again, value{Expr: key.Expr, typ: resolve.Any}, value{Expr: element.Expr, typ: resolve.Any})
	})
}
