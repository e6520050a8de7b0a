package wasm

import (
	"slices"

	"github.com/brinkcache/brink/wasm/internal/format"
)

// A Func is a function whose body is being written. Each method appends a statement.
type Func struct {
	Callee
	module *Module
	locals []Type
	body   []byte
	ends   []string // For each open block, guards included, the code that closes it.
	open   construct
	pinned []Var
}

// A construct is the innermost block, loop or conditional that is being written.
type construct struct {
	opcode byte
	label  Label
}

// A Label is the target of a branch: the end of a block, or the start of a loop.
type Label int

func (f *Func) emit(parts ...string) {
	for _, part := range parts {
		f.body = append(f.body, part...)
	}
}

func local(t Type, i int) Var {
	index := uleb(i)
	return Var{Expr{t, op(format.OpLocalGet) + index}, op(format.OpLocalSet) + index}
}

// Param returns parameter i, counted from 0.
func (f *Func) Param(i int) Var { return local(f.sig.Params[i], i) }

// Local declares a local variable.
func (f *Func) Local(t Type) Var {
	f.locals = append(f.locals, t)
	return local(t, len(f.sig.Params)+len(f.locals)-1)
}

// Let evaluates an Expr or a Var now, into a new local.
func (f *Func) Let(x Operand) Var {
	v := f.Local(exprOf(x).typ)
	f.Set(v, x)
	return v
}

// Set assigns to a variable.
func (f *Func) Set(v Var, x Operand) { f.emit(Const(v.typ, x).code, v.set) }

// LetBoth evaluates a call that has two results, the second an i32, into new locals.
func (f *Func) LetBoth(call Expr) (first, second Var) {
	first, second = f.Local(call.typ), f.Local(I32)
	f.SetBoth(first, second, call)
	return first, second
}

// SetBoth assigns the two results of a call.
func (f *Func) SetBoth(first, second Var, call Expr) { f.emit(call.code, second.set, first.set) }

// Do evaluates x for its effect, and drops its value if it has one.
func (f *Func) Do(x Expr) {
	f.emit(x.code)
	if x.typ != 0 {
		f.emit(op(format.OpDrop))
	}
}

// Store writes x, as type t, at addr + offset.
func (f *Func) Store(t Type, addr Operand, offset int, x Operand) {
	f.emit(Const(I32, addr).code, Const(t, x).code, store.on(t), memArg(offset))
}

// Store8 writes the low byte of an i32 at addr + offset.
func (f *Func) Store8(addr Operand, offset int, x Operand) {
	f.emit(Const(I32, addr).code, Const(I32, x).code, op(format.OpStore8), memArg(offset))
}

// Store16 writes the low 16 bits of an i32 at addr + offset.
func (f *Func) Store16(addr Operand, offset int, x Operand) {
	f.emit(Const(I32, addr).code, Const(I32, x).code, op(format.OpStore16), memArg(offset))
}

// Copy copies size bytes; the ranges may overlap.
func (f *Func) Copy(dst, src, size Operand) {
	f.emit(Const(I32, dst).code, Const(I32, src).code, Const(I32, size).code, op(format.OpMisc, format.MiscMemoryCopy, 0, 0))
}

// endIf closes a conditional that has no else. Without an empty
// one, wazero forgets there all that it has learnt about bounds.
var end, endIf = op(format.OpEnd), op(format.OpElse, format.OpEnd)

// begin opens a construct, which the given code will close.
func (f *Func) begin(opcode byte, closing string) {
	f.emit(op(opcode, format.TypeEmpty))
	f.ends = append(f.ends, closing)
}

func (f *Func) nest(opcode byte, closing string, body func(Label)) {
	outer, depth, pinned := f.open, len(f.ends), len(f.pinned)
	f.begin(opcode, closing)
	f.open = construct{opcode, Label(len(f.ends))}
	body(f.open.label)
	for _, closing := range slices.Backward(f.ends[depth:]) {
		f.emit(closing)
	}
	f.open, f.ends, f.pinned = outer, f.ends[:depth], f.pinned[:pinned]
	for _, v := range f.pinned {
		f.Set(v, v)
	}
}

// Pin keeps what wazero has learnt about the bounds of an address, to the end of the current
// construct. It forgets them where branches join, unless the variable is assigned there.
func (f *Func) Pin(addr Var) { f.pinned = append(f.pinned, addr) }

// Block writes body; a branch to its label leaves it.
func (f *Func) Block(body func(exit Label)) { f.nest(format.OpBlock, end, body) }

// Loop writes body, which runs once; a branch to its label starts it again.
func (f *Func) Loop(body func(again Label)) { f.nest(format.OpLoop, end, body) }

// While repeats body as long as cond is not zero.
func (f *Func) While(cond Expr, body func()) {
	f.If(cond, func() {
		f.Loop(func(again Label) {
			body()
			f.BrIf(again, cond)
		})
	})
}

// If runs then if cond is not zero.
func (f *Func) If(cond Expr, then func()) {
	f.emit(cond.must(I32).code)
	f.nest(format.OpIf, endIf, func(Label) { then() })
}

// IfElse runs then if cond is not zero, and otherwise if it is.
func (f *Func) IfElse(cond Expr, then, otherwise func()) {
	f.emit(cond.must(I32).code)
	f.nest(format.OpIf, end, func(Label) {
		then()
		f.emit(op(format.OpElse))
		otherwise()
	})
}

// Rarely is If for a body that seldom runs and makes a call. Where two paths join, wazero keeps
// the registers of the one written first, and that must not be the one on which a call spilled them.
func (f *Func) Rarely(cond Expr, body func()) { f.IfElse(cond.IsZero(), func() {}, body) }

// Br branches to l.
func (f *Func) Br(l Label) { f.emit(op(format.OpBr), uleb(len(f.ends)-int(l))) }

// BrIf branches to l if cond is not zero.
//
// It writes no br_if, for which wazero computes the condition into a register before testing it.
// To leave the innermost block, it puts the rest of the block under the opposite condition, a
// guard, so that the path that does not branch has no jump either.
func (f *Func) BrIf(l Label, cond Expr) {
	if f.open != (construct{format.OpBlock, l}) {
		f.If(cond, func() { f.Br(l) })
		return
	}
	if opposite, ok := cond.opposite(); ok {
		f.BrUnless(l, opposite)
		return
	}
	f.emit(cond.must(I32).code)
	f.begin(format.OpIf, end)
	f.emit(op(format.OpElse))
}

// BrUnless branches to l if cond is zero.
func (f *Func) BrUnless(l Label, cond Expr) {
	if f.open != (construct{format.OpBlock, l}) {
		f.IfElse(cond, func() {}, func() { f.Br(l) })
		return
	}
	f.emit(cond.must(I32).code)
	f.begin(format.OpIf, endIf)
}

// Return returns the given results.
func (f *Func) Return(results ...Operand) {
	f.emit(Params(f.sig.Results...).arguments(results), op(format.OpReturn))
}

// ReturnIf returns the given results if cond is not zero.
func (f *Func) ReturnIf(cond Expr, results ...Operand) { f.If(cond, func() { f.Return(results...) }) }

// ReturnAll returns all the results of a call.
func (f *Func) ReturnAll(call Expr) { f.emit(call.code, op(format.OpReturn)) }

// Unreachable marks a point that control never reaches.
func (f *Func) Unreachable() { f.emit(op(format.OpUnreachable)) }

// TailCall replaces the running function by a call of c.
func (f *Func) TailCall(c Callee, args ...Operand) {
	f.emit(c.sig.arguments(args), op(format.OpReturnCall), uleb(c.index))
}

// CallIndirect returns a call of the function at the given index of the table.
func (f *Func) CallIndirect(sig Signature, index Expr, args ...Operand) Expr {
	return sig.result(f.indirect(format.OpCallIndirect, sig, index, args))
}

// TailCallIndirect replaces the running function by the one at the given index of the table.
func (f *Func) TailCallIndirect(sig Signature, index Expr, args ...Operand) {
	f.emit(f.indirect(format.OpReturnCallIndirect, sig, index, args))
}

func (f *Func) indirect(opcode byte, sig Signature, index Expr, args []Operand) string {
	return sig.arguments(args) + index.code + op(opcode) + uleb(f.module.typeIndex(sig)) + op(0)
}

// AppendToTable adds funcs to the end of the function table, and sets first to the index of the first.
func (f *Func) AppendToTable(funcs []Callee, first Var) {
	const passive = 1
	m := f.module
	m.segments = append(m.segments, segment{op(passive, format.KindFunc), funcs})
	count := Const(I32, len(funcs)).code
	f.emit(op(format.OpRefNull, format.TypeFuncRef), count, op(format.OpMisc, format.MiscTableGrow, 0), first.set)
	f.emit(first.code, Const(I32, 0).code, count, op(format.OpMisc, format.MiscTableInit), uleb(len(m.segments)-1), op(0))
}

// Mark returns the current position in the body, for Insert.
func (f *Func) Mark() int { return len(f.body) }

// Insert puts the statements that write writes at a mark made in the block that is now open.
func (f *Func) Insert(mark int, write func()) {
	rest := string(f.body[mark:])
	f.body = f.body[:mark]
	write()
	f.emit(rest)
}

// encode returns the locals and the code, with each called function given its final index.
func (f *Func) encode(final []string) string {
	out := []byte(uleb(len(f.locals)))
	for _, t := range f.locals {
		out = append(out, 1, byte(t))
	}
	for in := range instructions(f.body) {
		if opcode := in[0]; opcode == format.OpCall || opcode == format.OpReturnCall {
			out = append(append(out, opcode), final[in.unsigned(0)]...)
		} else {
			out = append(out, in...)
		}
	}
	return string(append(out, format.OpEnd))
}
