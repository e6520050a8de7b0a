package resolve

import (
	"math"
	"strings"

	"github.com/brinkcache/brink/scripts/lua/syntax"
)

// A Type is what can be proved about a value.
type Type uint8

// The types. Integer is within Number, and all are within Any.
const (
	unreached Type = iota // No value has been seen to get here.
	Integer               // A number with no fraction; it may be infinite or NaN.
	Number
	Boolean
	String
	Table
	Any
)

// maxRounds bounds inference, to keep it linear. Real scripts settle in two or three rounds.
const maxRounds = 12

func (t Type) String() string {
	return [...]string{"nothing", "integer", "number", "boolean", "string", "table", "any"}[t]
}

// IsNumber reports whether t is Integer or Number.
func (t Type) IsNumber() bool { return t == Integer || t == Number }

// Join returns the narrowest type that holds both t and u.
func (t Type) Join(u Type) Type {
	if t == u || min(t, u) == unreached || max(t, u) == Number {
		return max(t, u)
	}
	return Any
}

// numeric returns the type of a value of type t once it has been converted to a number.
func (t Type) numeric() Type { return min(t, Number) }

// NumberType returns the type of a constant.
func NumberType(f float64) Type {
	if f == math.Trunc(f) {
		return Integer
	}
	return Number
}

// A flow says that the value of an expression, nil if it is unknown, reaches a variable or a result.
type flow struct {
	to        *Type
	from      syntax.Expr
	converted bool // To a number, on the way.
}

func (r *resolver) flow(to *Type, from syntax.Expr) {
	r.flows = append(r.flows, flow{to: to, from: from})
}

// inferTypes starts from the narrowest types and widens them until every flow fits.
func (r *resolver) inferTypes() {
	r.flowIntoParams()
	r.typeLoopVariables()
	for range maxRounds {
		if !r.widen() && !r.widenUnreached() {
			return
		}
	}
	for _, f := range r.flows {
		*f.to = Any
	}
	r.widenUnreached()
}

// flowIntoParams connects arguments to the parameters of each function whose calls are all in sight.
func (r *resolver) flowIntoParams() {
	callers := make([]*Variable, len(r.functions))
	for _, v := range r.variables {
		if v.Function != nil && v.uses == len(v.calls) {
			callers[v.Function.ID] = v
		}
	}
	for _, f := range r.functions {
		for i, name := range f.Params {
			param := r.Variable(name)
			if callers[f.ID] == nil {
				param.Type = Any
				continue
			}
			for _, call := range callers[f.ID].calls {
				if i >= len(call.Args) {
					param.Type = Any
					break
				}
				r.flow(&param.Type, call.Args[i])
			}
		}
	}
}

func (r *resolver) typeLoopVariables() {
	for _, loop := range r.iterations {
		for _, name := range loop.Names {
			r.Variable(name).Type = Any
		}
		if call, ok := loop.Values[0].(*syntax.Call); ok && len(loop.Values) == 1 && r.CalledName(call) == "ipairs" {
			r.Variable(loop.Names[0]).Type = Integer
		}
	}
}

func (r *resolver) widen() (changed bool) {
	for _, f := range r.flows {
		t := r.TypeOf(f.from)
		if f.converted {
			t = t.numeric()
		}
		if t = f.to.Join(t); t != *f.to {
			*f.to, changed = t, true
		}
	}
	return changed
}

// widenUnreached gives up on what no value reaches, such as the parameters of a function never called.
func (r *resolver) widenUnreached() (changed bool) {
	for _, v := range r.variables {
		if v.Type == unreached {
			v.Type, changed = Any, true
		}
	}
	for _, f := range r.functions {
		if f.Result == unreached {
			f.Result, changed = Any, true
		}
	}
	return changed
}

// TypeOf returns the type of the first value of e.
func (p *Program) TypeOf(e syntax.Expr) Type {
	switch e := e.(type) {
	case *syntax.Literal:
		if e.Token != syntax.Nil {
			return Boolean
		}
	case *syntax.Number:
		return NumberType(e.Value)
	case *syntax.String:
		return String
	case *syntax.Table:
		return Table
	case *syntax.Paren:
		return p.TypeOf(e.X)
	case *syntax.Name:
		if v := p.Variable(e); v != nil {
			return v.Type
		}
	case *syntax.Index:
		if v := p.Global(e); v.IsNumber() {
			return NumberType(v.Float())
		}
	case *syntax.Concat:
		if p.Plain {
			return String
		}
	case *syntax.Unary:
		switch e.Op {
		case syntax.Not:
			return Boolean
		case syntax.Hash:
			return Integer // In Lua 5.1 only a full userdata can have __len.
		}
		return p.ArithmeticType(e.Op, p.TypeOf(e.X), Integer)
	case *syntax.Binary:
		switch {
		case e.Op.IsComparison():
			return Boolean
		case e.Op == syntax.And:
			return p.TypeOf(e.X).Join(p.TypeOf(e.Y))
		case e.Op == syntax.Or:
			return p.typeIfTrue(e.X).Join(p.TypeOf(e.Y))
		}
		return p.ArithmeticType(e.Op, p.TypeOf(e.X), p.TypeOf(e.Y))
	case *syntax.Call:
		return p.ResultType(e)
	}
	return Any
}

// typeIfTrue returns the type of e given that it is neither nil nor false.
func (p *Program) typeIfTrue(e syntax.Expr) Type {
	switch e := e.(type) {
	case *syntax.Paren:
		return p.typeIfTrue(e.X)
	case *syntax.Binary:
		if e.Op == syntax.And {
			return p.typeIfTrue(e.Y)
		}
	case *syntax.Call:
		if p.CalledName(e) == "tonumber" {
			return Number
		}
	}
	return p.TypeOf(e)
}

// ArithmeticType returns the type of x op y.
func (p *Program) ArithmeticType(op syntax.Token, x, y Type) Type {
	t := max(x, y)
	switch {
	case t > Number && !p.Plain:
		return Any
	case op == syntax.Slash || op == syntax.Caret:
		return Number
	}
	return t.numeric()
}

// CalledName returns the name of the library function that a call always reaches, or "".
func (p *Program) CalledName(call *syntax.Call) string {
	if call.Method != nil {
		return ""
	}
	return p.globals.FunctionName(p.Global(call.Fn))
}

// ResultType returns the type of the first result of a call.
func (p *Program) ResultType(call *syntax.Call) Type {
	if f := p.Callee(call); f != nil {
		return f.Result
	}
	switch name := p.CalledName(call); name {
	case "math.floor", "math.ceil", "string.len",
		"bit.band", "bit.bor", "bit.bxor", "bit.bnot", "bit.lshift", "bit.rshift", "bit.arshift", "bit.rol", "bit.ror", "bit.tobit":
		return Integer
	case "type", "string.sub", "string.format", "string.rep", "table.concat":
		return String
	case "setmetatable":
		return Table
	case "math.randomseed":
		return Any
	default:
		if strings.HasPrefix(name, "math.") {
			return Number
		}
	}
	return Any
}
