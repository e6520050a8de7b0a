package lua

import (
	"maps"
	"slices"
	"strings"

	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
)

// globals is the image of the libraries, with what the compiler and the workers know about it.
type globals struct {
	core.Environment
	table       Value
	next        Value
	ipairsStep  Value
	quicksort   Value
	mapBatch    Value
	replayCode  uint32
	functions   []Function // By handle.
	names       map[Value]string
	postponable map[Value]bool
	oneResult   map[Value]bool
	members     map[member]Value
	ready       []Value // Config.Names.
	variables   []string
	addrs       []uint32 // Of the variables' values.
}

type member struct {
	table Value
	name  string
}

// globalsBuilder makes the objects of the image.
type globalsBuilder struct {
	*globals
	heap *heap.Builder
	tag  func([]byte) uint16
}

func newGlobals(config Config) *globals {
	g := &globals{names: map[Value]string{}, members: map[member]Value{}, variables: config.Variables}
	g.oneResult, g.postponable = map[Value]bool{}, map[Value]bool{}
	b := globalsBuilder{g, heap.NewBuilder(nil), config.Tag}
	for event := range core.NumEvents {
		g.Events[event] = b.literal(event.String())
	}
	for t := range heap.NumTypes {
		g.TypeNames[t] = b.literal(t.String())
	}
	for _, name := range config.Names {
		g.ready = append(g.ready, b.literal(name))
	}
	g.table = b.heap.NewTable(0, 0)
	b.set(g.table, "_G", g.table)
	for _, library := range slices.Concat(builtinLibraries(), config.Libraries) {
		b.add(library)
	}
	g.next, g.ipairsStep = g.Global("next"), b.function(core.IpairsStep, ipairsStep)
	g.quicksort, g.mapBatch = b.function(core.Quicksort, lessThan), b.function(core.MapBatch, nil)
	_, g.replayCode = core.Builtin(core.Replay)
	g.StringMeta = b.indexedBy(b.library("string"))
	b.heap.SetMetatable(g.table, b.indexedBy(b.function("_G.__index", missingGlobal)))

	// Variables get their entries last, so that the table does not move again.
	for _, name := range g.variables {
		b.heap.Set(g.table, b.literal(name), False)
	}
	for _, name := range g.variables {
		g.addrs = append(g.addrs, b.heap.ValueAddr(g.table, b.literal(name)))
	}
	g.Libraries = b.heap.Image()
	return g
}

func builtinLibraries() []Library {
	return []Library{baseLibrary(), coroutineLibrary(), mathLibrary(), {Name: "table", Functions: map[string]Function{"insert": tableInsert}}}
}

// literal interns and tags a string that code will refer to by address.
func literal(h *heap.Heap, tag func([]byte) uint16, text string) Value {
	v := h.InternBytes([]byte(text))
	if tag != nil {
		h.SetTag(v, tag(h.Bytes(v)))
	}
	return v
}

func (b globalsBuilder) literal(text string) Value { return literal(&b.heap.Heap, b.tag, text) }

func (b globalsBuilder) set(table Value, name string, v Value) {
	b.heap.Set(table, b.literal(name), v)
	b.members[member{table, name}] = v
}

func (b globalsBuilder) indexedBy(index Value) Value {
	meta := b.heap.NewTable(0, 1)
	b.heap.Set(meta, b.Events[core.EventIndex], index)
	return meta
}

func (b globalsBuilder) function(name string, fn Function) Value {
	_, code := core.Builtin(name)
	v := b.heap.NewClosure(heap.TagFunction, code, len(b.functions))
	b.functions, b.names[v] = append(b.functions, fn), name
	return v
}

func (b globalsBuilder) library(name string) Value {
	if name == "" {
		return b.table
	}
	if b.Global(name) == Nil {
		b.set(b.table, name, b.heap.NewTable(0, 0))
	}
	return b.Global(name)
}

// add enters members in order of name, so that pairs finds them in the same order on every node.
func (b globalsBuilder) add(library Library) {
	table := b.library(library.Name)
	for _, name := range slices.Sorted(maps.Keys(library.Functions)) {
		b.set(table, name, b.function(strings.TrimPrefix(library.Name+"."+name, "."), library.Functions[name]))
	}
	for _, name := range library.Postponable {
		b.postponable[b.Field(table, name)] = true
	}
	for _, name := range library.OneResult {
		b.oneResult[b.Field(table, name)] = true
	}
	for _, name := range slices.Sorted(maps.Keys(library.Values)) {
		b.set(table, name, library.Values[name])
	}
	for _, name := range slices.Sorted(maps.Keys(library.Strings)) {
		b.set(table, name, b.literal(library.Strings[name]))
	}
}

func missingGlobal(s *State) int {
	name, ok := s.ToString(s.Arg(2))
	if !ok {
		s.Errorf("Second argument to luaProtectedTableError must be a string or number")
	}
	s.Errorf("Script attempted to access nonexistent global variable '%s'", s.Bytes(name))
	return 0
}

// The methods below are the compiler's view of the globals.

func (g *globals) Global(name string) Value { return g.Field(g.table, name) }

func (g *globals) Field(table Value, name string) Value {
	if v, ok := g.members[member{table, name}]; ok {
		return v
	}
	return Nil
}

func (g *globals) FunctionName(fn Value) string { return g.names[fn] }

func (g *globals) HasOneResult(fn Value) bool { return g.oneResult[fn] }

func (g *globals) CanPostpone(fn Value) bool { return g.postponable[fn] }

func (g *globals) Globals() Value { return g.table }

func (g *globals) StringMember(name string) Value { return g.Field(g.Global("string"), name) }

func (g *globals) LibraryEnd() uint32 { return g.Libraries.End() }

func (g *globals) VariableAddr(name string) uint32 {
	if i := slices.Index(g.variables, name); i >= 0 {
		return g.addrs[i]
	}
	return 0
}
