package codegen

import (
	"math/bits"
	"slices"

	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/resolve"
	"github.com/brinkcache/brink/scripts/lua/syntax"
	"github.com/brinkcache/brink/wasm"
)

const (
	// listBatch is how many positional values are stored at a time. It decides,
	// as in Lua 5.1, which of a positional and a keyed field for the same key wins.
	listBatch = 50
	// maxSmallList is the most positional values in a constructor that is built in place.
	maxSmallList = 16
)

// asTable returns the address of v, or branches to slow if it is not a table.
func (g *generator) asTable(v value, slow wasm.Label) wasm.Var {
	if v.typ != resolve.Table {
		g.BrIf(slow, core.IsNot(v.boxed(), heap.TagTable))
	}
	return g.Header(v.boxed().Low())
}

// arrayIndex returns key as an index from core.ArrayIndex, or branches to slow if it has a fraction.
func (g *generator) arrayIndex(key value, slow wasm.Label) wasm.Var {
	if key.whole.Type() == i64 {
		return g.Let(key.whole.Sub(1))
	}
	index, inexact := g.ArrayIndex(key.Expr)
	if key.typ != resolve.Integer {
		g.BrIf(slow, inexact)
	}
	return index
}

func (g *generator) hintedEntry(t wasm.Var, key value, slow wasm.Label) wasm.Var {
	return g.HintedEntry(t, key.Expr, core.I32(key.literal.Addr()), slow)
}

// indexesInline reports whether object[key] gets a fast path: for a field, or for an array element.
func (g *generator) indexesInline(object, key value) bool {
	return object.typ >= resolve.Table && (key.literal != 0 || key.typ.IsNumber() || key.typ == resolve.Any) && g.fastPath()
}

func (g *generator) get(object, key value, site Site) value {
	routine := core.Get
	if key.literal != 0 {
		routine = core.GetField
	}
	general := g.Run(routine, object.boxed(), key.boxed(), g.fp, g.site(site))
	if !g.indexesInline(object, key) {
		return g.temp(general, resolve.Any)
	}
	result := g.Local(i64)
	g.withFallback(func(slow wasm.Label) {
		t := g.asTable(object, slow)
		switch {
		case key.literal != 0:
			g.Set(result, g.hintedEntry(t, key, slow).Load(i64, heap.EntryValue))
		case key.index != 0:
			g.BrIf(slow, t.Load(i32, heap.TableExtent).LtU(key.index))
			g.Set(result, t.Load(i32, heap.TableArray).Load(i64, int(key.index-1)*heap.Word))
		default:
			index := g.arrayIndex(key, slow)
			g.BrIf(slow, index.GeU(t.Load(i32, heap.TableExtent).Wide()))
			g.Set(result, core.Element(t, index.Low()).Load(i64, 0))
		}
		if key.literal != 0 || !g.Plain { // Of a plain script's tables, only the globals have an __index.
			g.BrIf(slow, result.Eq(heap.Nil))
		}
	}, func() { g.Set(result, general) })
	return value{Expr: result.Expr, typ: resolve.Any}
}

// method is get for a call. Its fast path expects a string if strings have such a
// method, and else a small object that lacks the name, whose class has it.
func (g *generator) method(object value, literal *syntax.String, site Site) value {
	name, member := g.expr(literal), g.target.StringMember(literal.Value)
	general := g.Run(core.GetField, object.boxed(), name.Expr, g.fp, g.site(site))
	if member == heap.Nil && (g.Plain || g.frame.heat == 0) || !g.fastPath() {
		return g.temp(general, resolve.Any)
	}
	result := g.Local(i64)
	g.withFallback(func(slow wasm.Label) {
		if member != heap.Nil {
			g.BrIf(slow, core.IsNot(object.boxed(), heap.TagString))
			g.Set(result, member)
			return
		}
		t := g.asTable(object, slow)
		g.BrIf(slow, t.Load(i32, heap.TableUsed).GtU(heap.MaxUnindexed))
		entry := g.Let(t.Load(i32, heap.TableEntries))
		end := g.Let(entry.Add(t.Load(i32, heap.TableUsed)))
		meta := g.Header(t.Load(i32, heap.TableMeta))
		g.BrIf(slow, meta.IsZero())
		class := g.temp(g.hintedEntry(meta, constant(g.target.String(core.EventIndex.String())), slow).Load(i64, heap.EntryValue), resolve.Any)
		g.Set(result, g.hintedEntry(g.asTable(class, slow), name, slow).Load(i64, heap.EntryValue))
		g.BrIf(slow, result.Eq(heap.Nil))
		g.While(entry.LtU(end), func() {
			g.BrIf(slow, entry.Load(i64, 0).Eq(name.Expr))
			g.Set(entry, entry.Add(heap.EntrySize))
		})
	}, func() { g.Set(result, general) })
	return value{Expr: result.Expr, typ: resolve.Any}
}

func (g *generator) set(object, key, to value, site Site) {
	routine := core.Set
	if key.literal != 0 {
		routine = core.SetField
	}
	general := func() { g.Do(g.Run(routine, object.boxed(), key.boxed(), to.boxed(), g.fp, g.site(site))) }
	if !g.indexesInline(object, key) {
		general()
		return
	}
	g.withFallback(func(slow wasm.Label) {
		t := g.asTable(object, slow)
		if key.literal != 0 {
			g.setField(t, key, to, slow)
		} else {
			g.setElement(t, key, to, slow)
		}
	}, general)
}

func (g *generator) setField(t wasm.Var, key, to value, slow wasm.Label) {
	g.BrIf(slow, t.LtU(g.target.LibraryEnd()))
	entry := g.hintedEntry(t, key, slow)
	if !g.Plain {
		g.BrIf(slow, entry.Load(i64, heap.EntryValue).Eq(heap.Nil))
	}
	g.Store(to.Type(), entry, heap.EntryValue, to.Expr)
}

// setElement overwrites or appends. A read-only table has no array, so it takes the slow path.
func (g *generator) setElement(t wasm.Var, key, to value, slow wasm.Label) {
	if to.mayBeNil() {
		g.BrIf(slow, to.boxed().Eq(heap.Nil))
	}
	if !g.Plain {
		g.BrIf(slow, t.Load(i32, heap.TableMeta).Ne(0))
	}
	index := g.arrayIndex(key, slow)
	// No access to the header follows a join, where wazero would check its bounds again.
	extent, element := g.Let(t.Load(i32, heap.TableExtent)), g.Let(core.Element(t, index.Low()))
	g.If(index.GeU(extent.Wide()), func() {
		g.IfElse(index.Eq(extent.Wide()).And(extent.LtU(t.Load(i32, heap.TableSize))),
			func() { g.Store(i32, t, heap.TableExtent, extent.Add(1)) },
			func() { g.Br(slow) })
	})
	g.Store(to.Type(), element, 0, to.Expr)
}

func (g *generator) length(v value, site Site) value {
	if v.typ == resolve.String {
		return g.temp(v.boxed().Low().Load(i32, heap.StringLength).ToFloat(), resolve.Integer)
	}
	general := g.Run(core.Length, v.boxed(), g.fp, g.site(site))
	if !g.fastPath() {
		return g.temp(general, resolve.Integer)
	}
	result := g.Local(f64)
	g.withFallback(func(slow wasm.Label) {
		t := g.asTable(v, slow)
		g.BrIf(slow, t.Load(i32, heap.TableFlags).Ne(0))
		g.Set(result, t.Load(i32, heap.TableExtent).ToFloat())
	}, func() { g.Set(result, general) })
	return value{Expr: result.Expr, typ: resolve.Integer}
}

func tableAt(t wasm.Var) value {
	return value{Expr: core.Box(heap.TagTable, t.Expr), typ: resolve.Table}
}

func (g *generator) table(e *syntax.Table) value {
	c := &constructor{}
	positional, keyed := c.survey(g, e.Fields, true)
	if c.open == nil && positional <= maxSmallList && heap.CapacityFor(keyed) <= heap.MaxUnindexed && hasDistinctNames(e.Fields) {
		return g.smallTable(e.Fields, positional, keyed)
	}
	if c.open == &e.Fields[len(e.Fields)-1] && positional <= maxSmallList && keyed == 0 {
		start := g.rise()
		count := g.pushAll(fieldValues(e.Fields))
		return tableAt(g.Let(g.Run(core.NewList, g.slotAddr(start), count)))
	}
	size, entries := roundSize(positional), roundSize(keyed)
	if capacity := heap.CapacityFor(entries); capacity <= heap.MaxUnindexed {
		g.push(tableAt(g.Let(g.Run(core.NewTable, size, capacity))))
	} else {
		g.push(tableAt(g.Let(g.Run(core.HostNewTable, size, entries))))
	}
	c.slot = g.frame.top - 1
	c.fill(g, e.Fields)
	return g.temp(g.slot(c.slot), resolve.Table)
}

// roundSize rounds a constructor's count up to four significant bits, as Lua 5.1's bytecode does.
func roundSize(n int) int {
	shift := max(0, bits.Len(uint(n))-4)
	return (n + 1<<shift - 1) >> shift << shift
}

func hasDistinctNames(fields []syntax.Field) bool {
	var names []string
	for _, f := range fields {
		name, isName := f.Key.(*syntax.String)
		if f.Part != nil || f.Key != nil && (!isName || slices.Contains(names, name.Value)) {
			return false
		}
		if isName {
			names = append(names, name.Value)
		}
	}
	return true
}

func fieldValues(fields []syntax.Field) []syntax.Expr {
	exprs := make([]syntax.Expr, len(fields))
	for i, f := range fields {
		exprs[i] = f.Value
	}
	return exprs
}

// smallTable evaluates the fields, then writes the whole table with no searching.
func (g *generator) smallTable(fields []syntax.Field, positional, keyed int) value {
	values := g.values(fieldValues(fields), len(fields))

	capacity, entry := heap.CapacityFor(keyed), heap.TableHeader+positional*heap.Word
	t := g.alloc(entry + capacity)
	g.InitTable(t, core.I32(positional), core.I32(entry), core.I32(capacity))
	element, anyNil := heap.TableHeader, []wasm.Expr(nil)
	for i, v := range values {
		if name, ok := fields[i].Key.(*syntax.String); ok {
			g.Store(i64, t, entry, g.target.String(name.Value))
			g.Store(v.Type(), t, entry+heap.EntryValue, v.Expr)
			entry += heap.EntrySize
			continue
		}
		g.Store(v.Type(), t, element, v.Expr)
		element += heap.Word
		if v.mayBeNil() {
			anyNil = append(anyNil, v.boxed().Eq(heap.Nil))
		}
	}
	if keyed > 0 {
		g.Store(i32, t, heap.TableUsed, keyed*heap.EntrySize)
	}
	if positional > 0 {
		g.Store(i32, t, heap.TableExtent, positional)
	}
	if seal := g.Run(core.Seal, t, positional); len(anyNil) > 0 && g.fastPath() {
		for _, test := range anyNil[1:] {
			anyNil[0] = anyNil[0].Or(test)
		}
		g.Rarely(anyNil[0], func() { g.Do(seal) })
	} else if len(anyNil) > 0 {
		g.Do(seal)
	}
	return tableAt(t)
}

// A constructor fills a table of any size, which it keeps in a slot.
type constructor struct {
	slot   int
	stored int           // Positional values.
	open   *syntax.Field // The last field, if it may have several values.
}

func (c *constructor) survey(g *generator, fields []syntax.Field, isEnd bool) (positional, keyed int) {
	for i := range fields {
		switch f, isLast := &fields[i], isEnd && i == len(fields)-1; {
		case f.Part != nil:
			p, k := c.survey(g, f.Part, isLast)
			positional, keyed = positional+p, keyed+k
		case f.Key != nil:
			keyed++
		case isLast && g.isMulti(f.Value):
			c.open = f
		default:
			positional++
		}
	}
	return positional, keyed
}

func (c *constructor) fill(g *generator, fields []syntax.Field) {
	defer g.scope()()
	batch := g.rise()
	flush := func(extra wasm.Operand) {
		pending := g.frame.top - batch
		g.Do(g.Run(core.SetList, g.slot(c.slot).Low(), c.stored, g.slotAddr(batch), core.I32(extra).Add(pending)))
		c.stored, g.frame.top = c.stored+pending, batch
	}
	for i := range fields {
		if g.frame.top-batch == listBatch {
			flush(0)
		}
		switch f := &fields[i]; {
		case f.Part != nil:
			g.part(func(p *generator) wasm.Expr {
				c.fill(p, f.Part)
				return core.I64(heap.Nil)
			})
		case f.Key != nil:
			c.setKeyed(g, f)
		case f == c.open:
			flush(g.pushMulti(f.Value))
		default:
			g.push(g.expr(f.Value))
		}
	}
	if g.frame.top > batch {
		flush(0)
	}
}

func (c *constructor) setKeyed(g *generator, f *syntax.Field) {
	defer g.scope()()
	pair := g.operands(f.Key, f.Value)
	g.Do(g.Run(core.Set, g.slot(c.slot), pair[0].boxed(), pair[1].boxed(), g.fp, g.site(Site{Line: f.Line})))
}
