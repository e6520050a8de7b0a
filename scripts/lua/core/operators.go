package core

import (
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

func (b *builder) defineOperators() {
	for event := range Arithmetic {
		b.arithmetic(Event(event))
	}
	b.coerce()
	b.checkNumber()
	b.equal()
	b.compare(Less, EventLt, wasm.Expr.Lt)
	b.compare(LessEqual, EventLe, wasm.Expr.Le)
	b.typeName()
}

// arithmetic defines the routine that returns a op b. Unary minus is given its operand twice.
func (b *builder) arithmetic(op Event) {
	var x, y, fp, site wasm.Var
	f := b.define(Arithmetic[op], &x, &y, &fp, &site)
	f.ReturnIf(IsNumber(x.Expr).And(IsNumber(y.Expr)), f.Operate(op, x.As(f64), y.As(f64)).As(i64))
	f.jump(coerce, x, y, fp, site, op)
}

// coerce is arithmetic on operands that are not both numbers.
func (b *builder) coerce() {
	var x, y, fp, site, op wasm.Var
	f := b.define(coerce, &x, &y, &fp, &site, &op)
	nx, ny := f.Let(x), f.Let(y)
	for _, v := range [...]wasm.Var{nx, ny} {
		f.Rarely(v.GeU(heap.FirstBoxed), func() { f.Set(v, f.Run(ToNumber, v)) })
	}
	f.If(nx.Ne(heap.Nil).And(ny.Ne(heap.Nil)), func() {
		for event := range Arithmetic {
			f.ReturnIf(op.Eq(event), f.Operate(Event(event), nx.As(f64), ny.As(f64)).As(i64))
		}
	})
	key := f.Let(I64(heap.Nil))
	for event := range Arithmetic {
		f.Set(key, op.Eq(event).Select(I64(f.Events[event]), key))
	}
	handler := f.Let(f.Run(findHandler, x, key))
	f.If(handler.Eq(heap.Nil), func() { f.Set(handler, f.Run(findHandler, y, key)) })
	f.jumpIf(Is(handler.Expr, heap.TagFunction), callHandler, handler, x, y, fp, site)
	f.jump(HostArith, x, y, fp, site, op)
}

// checkNumber returns a value as a number, or raises the error that the site describes.
func (b *builder) checkNumber() {
	var value, fp, site wasm.Var
	f := b.define(CheckNumber, &value, &fp, &site)
	f.ReturnIf(IsNumber(value.Expr), value.As(f64))
	converted := f.Let(f.Run(ToNumber, value))
	f.If(converted.Eq(heap.Nil), func() { f.Do(f.Run(HostReject, value, fp, site)) })
	f.Return(converted.As(f64))
}

// equal returns a == b.
func (b *builder) equal() {
	var x, y, fp, site wasm.Var
	f := b.define(Equal, &x, &y, &fp, &site)
	f.ReturnIf(IsNumber(x.Expr), x.As(f64).Eq(y.As(f64)))
	f.ReturnIf(x.Eq(y), 1)
	f.Block(func(differ wasm.Label) {
		f.BrIf(differ, Tag(x.Expr).Ne(Tag(y.Expr)))
		p, q := f.Let(x.Low()), f.Let(y.Low())
		f.If(Is(x.Expr, heap.TagString), func() {
			length := f.Let(lengthOf(p.Expr))
			f.BrIf(differ, length.Ne(lengthOf(q.Expr)))
			f.If(length.GtU(shortString), func() { f.Return(f.Run(order, p, q).IsZero()) })
			f.eachWord(length, func(offset wasm.Var) { f.BrIf(differ, wordOf(p, offset).Ne(wordOf(q, offset))) })
			f.Return(1)
		})
		f.BrIf(differ, f.Run(findHandler, x, f.Events[EventEq]).Eq(heap.Nil))
		f.jump(HostCompare, x, y, fp, site, EventEq)
	})
	f.Return(0)
}

// compare defines the routine for < or <=.
func (b *builder) compare(r *Routine, event Event, test func(wasm.Expr, wasm.Operand) wasm.Expr) {
	var x, y, fp, site wasm.Var
	f := b.define(r, &x, &y, &fp, &site)
	f.ReturnIf(IsNumber(x.Expr).And(IsNumber(y.Expr)), test(x.As(f64), y.As(f64)))
	f.ReturnIf(Is(x.Expr, heap.TagString).And(Is(y.Expr, heap.TagString)), test(f.Run(order, x.Low(), y.Low()), 0))
	handler := f.Let(f.Run(findHandler, x, f.Events[event]))
	f.If(Is(handler.Expr, heap.TagFunction).And(handler.Eq(f.Run(findHandler, y, f.Events[event]))), func() {
		f.Return(f.callWith(fp, site, handler, x, y).LtU(heap.False))
	})
	f.jump(HostCompare, x, y, fp, site, event)
}

// HasType tests whether a value has the given type.
func HasType(v wasm.Expr, t heap.Type) wasm.Expr {
	switch t {
	case heap.TypeNil:
		return v.Eq(heap.Nil)
	case heap.TypeBoolean:
		return v.Sub(heap.True).LeU(heap.False - heap.True)
	case heap.TypeNumber:
		return IsNumber(v)
	}
	return Is(v, heap.TagThread+int(t-heap.TypeThread))
}

// typeName returns type(value).
func (b *builder) typeName() {
	var value wasm.Var
	f := b.define(TypeName, &value)
	for t := range heap.NumTypes {
		f.ReturnIf(HasType(value.Expr, t), f.TypeNames[t])
	}
	f.Unreachable()
}
