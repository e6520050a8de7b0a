// Package resolve settles what code generation must know in advance: which variable each name
// means, what closures capture, which values are constant, and which are provably numbers.
package resolve

import (
	"fmt"
	"strings"

	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/syntax"
)

// Globals is the read-only environment that a script is compiled against.
type Globals interface {
	// Global returns a global's value, or Nil if there is none or each run sets its own.
	Global(name string) heap.Value
	// Field returns table[name] for a table reached from the globals, under the same rule.
	Field(table heap.Value, name string) heap.Value
	// FunctionName returns the name of a library function, such as "math.floor", or "".
	FunctionName(fn heap.Value) string
}

// MaxHeat is the heat of the code that is expected to run most often.
// Heat is the number of loops around the code, plus one inside a function.
const MaxHeat = 3

// A Program is a chunk with its names resolved.
type Program struct {
	*syntax.Chunk
	// Plain is set if the script has no way to set a metatable.
	// Then no operator runs Lua code, and arithmetic always gives a number.
	Plain bool
	// Operations counts the indexings, operators and calls at each heat.
	Operations [MaxHeat + 1]int

	open      bool // Other code may call its main function.
	catches   bool // It may have a way to catch an error.
	globals   Globals
	bindings  []*Variable // By name ID; nil for a global.
	functions []*Function // By function ID.
	variables []*Variable
}

// A Variable is a local variable or a parameter.
type Variable struct {
	Name string
	Type Type
	// Owner is the function that declares it.
	Owner *Function
	// Constant, if set, is an expression for its value: a literal or part of the globals. It needs no storage.
	Constant syntax.Expr
	// Function, if set, is the literal whose closure it always holds.
	Function *Function
	// InCell is set if closures share it, because it is both captured and assigned.
	InCell bool
	// InFrame is set if more than one part of its function uses it.
	InFrame bool
	// Assigned is set if it changes after its declaration.
	Assigned bool

	initial syntax.Expr
	global  heap.Value // What Constant stands for, if part of the globals.
	part    int
	uses    int
	calls   []*syntax.Call // The uses that are calls of it.
}

// A Function is a function literal.
type Function struct {
	*syntax.Function
	// Upvalues are the variables of enclosing functions that it, or a function in it, uses.
	Upvalues []*Variable
	// Result is the type of its first result.
	Result Type

	parent   *Function
	openPart int // The part that holds the inner function being resolved.
}

// Resolve analyses a chunk, whose large functions it cuts into parts. A chunk that is open may
// be handed values from other code. The error is a *syntax.Error.
func Resolve(chunk *syntax.Chunk, globals Globals, open bool) (program *Program, err error) {
	defer syntax.Catch(&err)
	splitBlock(&chunk.Main.Body)
	r := &resolver{Program: &Program{
		Chunk: chunk, Plain: !open, open: open, globals: globals,
		bindings:  make([]*Variable, chunk.Names),
		functions: make([]*Function, chunk.Functions),
	}, visible: map[string][]*Variable{}}
	r.function(chunk.Main)
	r.findConstants()
	r.findUpvalues()
	r.inferTypes()
	return r.Program, nil
}

// Variable returns the variable that a name declares or uses, or nil for a global.
func (p *Program) Variable(name *syntax.Name) *Variable { return p.bindings[name.ID] }

// Function returns what is known about a function literal.
func (p *Program) Function(f *syntax.Function) *Function { return p.functions[f.ID] }

// MayCatch reports whether the script may have a way to catch an error that f raises.
func (p *Program) MayCatch(f *Function) bool { return p.open || p.catches && f.Function != p.Main }

// Global returns the part of the globals that e always evaluates to, or Nil.
func (p *Program) Global(e syntax.Expr) heap.Value {
	// Libraries do not nest, so the longest path worth following is _G.library.member.
	return p.globalWithin(e, 2)
}

func (p *Program) globalWithin(e syntax.Expr, steps int) heap.Value {
	switch e := e.(type) {
	case *syntax.Name:
		if v := p.Variable(e); v != nil {
			return v.global
		}
		return p.globals.Global(e.Text)
	case *syntax.Index:
		if key, ok := e.Key.(*syntax.String); ok && steps > 0 {
			if table := p.globalWithin(e.X, steps-1); table.IsTable() {
				return p.globals.Field(table, key.Value)
			}
		}
	}
	return heap.Nil
}

// Callee returns the function literal that a call always reaches, or nil.
func (p *Program) Callee(call *syntax.Call) *Function {
	if name, ok := call.Fn.(*syntax.Name); ok && call.Method == nil && p.Variable(name) != nil {
		return p.Variable(name).Function
	}
	return nil
}

// Dump lists each function with its upvalues and variables.
func (p *Program) Dump() string {
	var out strings.Builder
	for _, f := range p.functions {
		fmt.Fprintf(&out, "function %d returns %s\n", f.ID, f.Result)
		for _, v := range f.Upvalues {
			fmt.Fprintf(&out, "  upvalue %s\n", v.Name)
		}
		for _, v := range p.variables {
			if v.Owner == f {
				fmt.Fprintf(&out, "  %s: %s%s\n", v.Name, v.Type, v.storage())
			}
		}
	}
	return out.String()
}

func (v *Variable) storage() string {
	switch {
	case v.Constant != nil:
		return ", constant"
	case v.Function != nil:
		return fmt.Sprint(", function ", v.Function.ID)
	case v.InCell:
		return ", in a cell"
	case v.InFrame:
		return ", in the frame"
	}
	return ""
}
