// Package codegen turns a resolved Lua chunk into a WebAssembly module that follows the
// conventions of package core.
//
// Variables live in WebAssembly locals, as f64 if they are proven numbers. One that may hold
// a reference is also written to a slot of its frame, where the collector finds it; objects never
// move, so it is not read back. An operation is a call into the shared module, preceded in the
// hottest code by an inline fast path.
package codegen

import (
	"fmt"

	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/resolve"
	"github.com/brinkcache/brink/scripts/lua/syntax"
	"github.com/brinkcache/brink/wasm"
)

// LinkExport names the export that adds a module's functions to the
// function table, and returns the index of the first, its main function.
const LinkExport = "link"

// A fast path takes several times longer to compile than a call, so a chunk gets
// a fixed number of them and one more for every few operations, hottest first.
const (
	baseFastPaths         = 48
	operationsPerFastPath = 16
)

const (
	i32 = wasm.I32
	i64 = wasm.I64
	f64 = wasm.F64
)

// A Target is the memory that generated code will run in.
type Target interface {
	// String returns the interned string for a literal. It must outlive the code.
	String(text string) heap.Value
	// Globals returns the table of globals.
	Globals() heap.Value
	// VariableAddr returns where each run stores a global of its own, or 0 for another name.
	VariableAddr(name string) uint32
	// StringMember returns what the string library has under a name, or Nil.
	StringMember(name string) heap.Value
	// HasOneResult reports whether a library function is known always to have exactly one result.
	HasOneResult(fn heap.Value) bool
	// CanPostpone reports whether the host can run a library function from the queue of core.Postpone.
	CanPostpone(fn heap.Value) bool
	// LibraryEnd returns the address below which tables are read-only.
	LibraryEnd() uint32
}

// A Site is an operation that can fail or call, with what its error messages need.
type Site struct {
	Line int
	// Operands describes each operand that is a variable or field. For a call there is one: the function.
	Operands []Operand
	IsCall   bool
	// Rejection is the error for a value that fails a check, with %s for its type if it is named.
	Rejection string
}

// An Operand is a description such as "local 'x'". Kind is empty if there is none.
type Operand struct{ Kind, Name string }

// Output is a compiled chunk.
type Output struct {
	Module *wasm.Module
	// Sites is indexed by a site's index; the first is unused.
	Sites []Site
}

// unit is the state shared by the functions of a chunk.
type unit struct {
	*resolve.Program
	Output
	target    Target
	linkage   core.Linkage
	funcs     []wasm.Callee // By function ID.
	bodies    []*wasm.Func
	firstCode wasm.Var // The main function's index in the function table.
	fastPaths [resolve.MaxHeat + 1]int
}

// FastPaths returns the number of fast paths that keeps a program's compile time in proportion to its size.
func FastPaths(program *resolve.Program) int {
	operations := 0
	for _, n := range program.Operations {
		operations += n
	}
	return baseFastPaths + operations/operationsPerFastPath
}

// Generate compiles a program with about the given number of fast paths. Its error is a *syntax.Error.
func Generate(program *resolve.Program, target Target, fastPaths int) (out *Output, err error) {
	defer syntax.Catch(&err)
	u := &unit{Program: program, target: target, Output: Output{&wasm.Module{}, make([]Site, 1)}}
	u.declare()
	u.shareFastPaths(fastPaths)
	u.function(program.Function(program.Main))

	link := u.Module.Func(LinkExport, wasm.Params().Returns(i32))
	link.AppendToTable(u.funcs, u.firstCode)
	link.Return(u.firstCode)
	u.Module.Export(link.Callee)
	return &Output{u.Module, u.Sites}, nil
}

func (u *unit) declare() {
	m := u.Module
	u.linkage.Routine = core.Importer(m)
	m.ImportMemoryAndTable(wasm.SharedModule)
	u.linkage.Fuel = m.ImportGlobal(wasm.SharedModule, core.FuelGlobal, i32)
	u.linkage.StackLimit = m.ImportGlobal(wasm.SharedModule, core.StackLimitGlobal, i32)
	u.firstCode = m.Global("first_code", i32)
	for id := range u.Functions {
		f := m.Func(fmt.Sprint("function", id), core.LuaSignature)
		u.bodies, u.funcs = append(u.bodies, f), append(u.funcs, f.Callee)
	}
}

func (u *unit) shareFastPaths(budget int) {
	for heat := resolve.MaxHeat; heat >= 0; heat-- {
		u.fastPaths[heat] = budget
		budget = max(0, budget-u.Operations[heat])
	}
}

func (u *unit) tooComplex(line int) {
	panic(&syntax.Error{Chunk: u.Name, Line: line, Message: "function or expression too complex"})
}
