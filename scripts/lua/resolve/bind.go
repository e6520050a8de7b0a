package resolve

import (
	"fmt"
	"slices"

	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/syntax"
)

// Lua 5.1's limits on one function.
const (
	maxLocals   = 200
	maxUpvalues = 60
)

// metatableRoutes are the globals through which a script can come to set a metatable.
var metatableRoutes = [...]string{"setmetatable", "_G", "load", "loadstring"}

// catchRoutes are those through which it can come to catch an error.
var catchRoutes = [...]string{"pcall", "xpcall", "coroutine", "_G", "load", "loadstring"}

type resolver struct {
	*Program
	visible    map[string][]*Variable // The innermost is last.
	scope      []*Variable
	captures   []capture
	flows      []flow
	iterations []*syntax.GenericFor
	parts      int

	place
}

// place is where in the source the resolver is.
type place struct {
	fn         *Function
	firstLocal int // The index in scope of fn's first variable.
	part       int
	heat       int
}

// A capture is a use of a variable from an inner function.
type capture struct {
	variable *Variable
	user     *Function
	line     int
}

func (r *resolver) exceeded(f *Function, line, limit int, what string) {
	where := fmt.Sprint("function at line ", f.Line)
	if f.parent == nil {
		where = "main function"
	}
	panic(&syntax.Error{Chunk: r.Name, Line: line, Message: fmt.Sprintf("%s has more than %d %s", where, limit, what)})
}

func (r *resolver) declare(name *syntax.Name) *Variable {
	if len(r.scope)-r.firstLocal >= maxLocals {
		r.exceeded(r.fn, name.Line, maxLocals, "local variables")
	}
	v := &Variable{Name: name.Text, Owner: r.fn, part: r.part, global: heap.Nil}
	r.bindings[name.ID] = v
	r.visible[v.Name] = append(r.visible[v.Name], v)
	r.scope, r.variables = append(r.scope, v), append(r.variables, v)
	return v
}

func (r *resolver) use(name *syntax.Name) *Variable {
	candidates := r.visible[name.Text]
	if len(candidates) == 0 {
		r.Plain = r.Plain && !slices.Contains(metatableRoutes[:], name.Text)
		r.catches = r.catches || slices.Contains(catchRoutes[:], name.Text)
		return nil
	}
	v := candidates[len(candidates)-1]
	r.bindings[name.ID] = v
	v.uses++
	v.InFrame = v.InFrame || v.part != r.partIn(v.Owner)
	if v.Owner != r.fn {
		r.captures = append(r.captures, capture{v, r.fn, name.Line})
	}
	return v
}

// partIn returns the part of f, the current function or one around it, that the resolver is in.
func (r *resolver) partIn(f *Function) int {
	if f == r.fn {
		return r.part
	}
	return f.openPart
}

func (r *resolver) scoped(body func()) {
	outer := len(r.scope)
	body()
	for _, v := range r.scope[outer:] {
		r.visible[v.Name] = r.visible[v.Name][:len(r.visible[v.Name])-1]
	}
	r.scope = r.scope[:outer]
}

func (r *resolver) apart(body func()) {
	outer := r.part
	r.parts++
	r.part = r.parts
	body()
	r.part = outer
}

func (r *resolver) loop(body func()) {
	r.heat++
	r.scoped(body)
	r.heat--
}

func (r *resolver) operation() { r.Operations[min(r.heat, MaxHeat)]++ }

func (r *resolver) function(literal *syntax.Function) {
	outer := r.place
	f := &Function{Function: literal, parent: r.fn}
	r.functions[f.ID] = f
	r.place = place{fn: f, firstLocal: len(r.scope)}
	if f.parent != nil {
		f.parent.openPart, r.heat = outer.part, 1
	}
	r.scoped(func() {
		for _, param := range f.Params {
			r.declare(param)
		}
		r.stmts(f.Body)
	})
	if !alwaysReturns(f.Body) {
		f.Result = Any
	}
	r.place = outer
}

func alwaysReturns(body []syntax.Stmt) bool {
	if len(body) == 0 {
		return false
	}
	switch last := body[len(body)-1].(type) {
	case *syntax.Return:
		return true
	case *syntax.If:
		return alwaysReturns(last.Then) && alwaysReturns(last.Else)
	}
	return false
}

func (r *resolver) block(body []syntax.Stmt) { r.scoped(func() { r.stmts(body) }) }

func (r *resolver) stmts(body []syntax.Stmt) {
	for _, s := range body {
		r.stmt(s)
	}
}

func (r *resolver) stmt(s syntax.Stmt) {
	switch s := s.(type) {
	case *syntax.Local:
		r.exprs(s.Values...)
		for i, name := range s.Names {
			v := r.declare(name)
			v.initial = nth(s.Values, i)
			r.flow(&v.Type, v.initial)
		}
	case *syntax.LocalFunction:
		v := r.declare(s.Name)
		v.initial, v.Type = s.Function, Any
		r.function(s.Function)
	case *syntax.Assign:
		r.exprs(s.Targets...)
		r.exprs(s.Values...)
		for i, target := range s.Targets {
			if name, ok := target.(*syntax.Name); ok && r.Variable(name) != nil {
				r.Variable(name).Assigned = true
				r.flow(&r.Variable(name).Type, nth(s.Values, i))
			}
		}
	case *syntax.CallStmt:
		r.expr(s.Call)
	case *syntax.Do:
		r.block(s.Body)
	case *syntax.While:
		r.loop(func() { r.expr(s.Cond); r.stmts(s.Body) })
	case *syntax.Repeat:
		r.loop(func() { r.stmts(s.Body); r.expr(s.Cond) })
	case *syntax.If:
		r.expr(s.Cond)
		r.block(s.Then)
		r.block(s.Else)
	case *syntax.NumericFor:
		r.exprs(s.Start, s.Limit, s.Step)
		r.loop(func() {
			v := r.declare(s.Var)
			r.flows = append(r.flows, flow{&v.Type, s.Start, true}, flow{&v.Type, s.Step, true})
			r.stmts(s.Body)
		})
	case *syntax.GenericFor:
		r.exprs(s.Values...)
		r.loop(func() {
			r.operation()
			for _, name := range s.Names {
				r.declare(name)
			}
			r.iterations = append(r.iterations, s)
			r.stmts(s.Body)
		})
	case *syntax.Return:
		r.exprs(s.Values...)
		r.flow(&r.fn.Result, nth(s.Values, 0))
	case *syntax.StmtPart:
		r.apart(func() { r.stmts(s.Body) })
	}
}

// nth returns the expression that gives value i of a list, or nil if none does.
func nth(list []syntax.Expr, i int) syntax.Expr {
	if i < len(list) {
		return list[i]
	}
	return nil
}

func (r *resolver) exprs(list ...syntax.Expr) {
	for _, e := range list {
		r.expr(e)
	}
}

func (r *resolver) expr(e syntax.Expr) {
	switch e := e.(type) {
	case *syntax.Name:
		r.use(e)
	case *syntax.Index:
		r.operation()
		r.exprs(e.X, e.Key)
	case *syntax.Call:
		r.operation()
		r.expr(e.Fn)
		r.exprs(e.Args...)
		if name, ok := e.Fn.(*syntax.Name); ok && e.Method == nil && r.Variable(name) != nil {
			r.Variable(name).calls = append(r.Variable(name).calls, e)
		}
	case *syntax.Function:
		r.function(e)
	case *syntax.Unary:
		r.operation()
		r.expr(e.X)
	case *syntax.Binary:
		r.operation()
		r.exprs(e.X, e.Y)
	case *syntax.Concat:
		r.exprs(e.Operands...)
	case *syntax.Paren:
		r.expr(e.X)
	case *syntax.Table:
		r.fields(e.Fields)
	case *syntax.ExprPart:
		r.apart(func() { r.expr(e.X) })
	}
}

func (r *resolver) fields(fields []syntax.Field) {
	for _, f := range fields {
		if f.Part != nil {
			r.apart(func() { r.fields(f.Part) })
		} else {
			r.exprs(f.Key, f.Value)
		}
	}
}

// findConstants finds the variables that keep a value known at compile time.
func (r *resolver) findConstants() {
	for _, v := range r.variables {
		if v.Assigned {
			continue
		}
		switch initial := v.initial.(type) {
		case *syntax.Function:
			v.Function = r.Function(initial)
		case *syntax.Number, *syntax.String:
			v.Constant = initial
		default:
			if v.global = r.Global(initial); v.global != heap.Nil {
				v.Constant = initial
			}
		}
	}
}

// findUpvalues threads each captured variable through the functions between its owner and its user.
func (r *resolver) findUpvalues() {
	for _, c := range r.captures {
		v := c.variable
		if v.Constant != nil {
			continue
		}
		v.InCell = v.Assigned
		for f := c.user; f != v.Owner && !slices.Contains(f.Upvalues, v); f = f.parent {
			if f.Upvalues = append(f.Upvalues, v); len(f.Upvalues) > maxUpvalues {
				r.exceeded(f, c.line, maxUpvalues, "upvalues")
			}
		}
	}
}
