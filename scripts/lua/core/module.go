package core

import (
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

// headroom lets most runs reach their first collection without growing memory.
const headroom = 768 << 10

// Environment is what the shared module has built in about the libraries.
type Environment struct {
	Libraries  *heap.Image
	Events     [NumEvents]heap.Value
	TypeNames  [heap.NumTypes]heap.Value
	StringMeta heap.Value
}

type builder struct {
	*Environment
	Linkage
	module *wasm.Module
	funcs  map[*Routine]*wasm.Func
}

// Build returns the shared module.
func Build(env *Environment) *wasm.Module {
	b := &builder{Environment: env, module: &wasm.Module{}, funcs: map[*Routine]*wasm.Func{}}
	imports := Importer(b.module)
	b.Routine = func(r *Routine) wasm.Callee {
		if r.Module == wasm.HostModule {
			return imports(r)
		}
		return b.declare(r).Callee
	}
	b.Fuel = b.module.Global(FuelGlobal, i32)
	b.StackLimit = b.module.Global(StackLimitGlobal, i32)

	b.defineCalls()
	b.defineReads()
	b.defineWrites()
	b.defineConstructors()
	b.defineStrings()
	b.defineOperators()
	b.defineSorts()
	b.module.ShareMemoryAndTable(env.Libraries.MinMemory()+headroom, b.defineBuiltins())
	return b.module
}

func (b *builder) declare(r *Routine) *wasm.Func {
	if b.funcs[r] == nil {
		b.funcs[r] = b.module.Func(r.Name, r.Signature)
		b.module.Export(b.funcs[r].Callee)
	}
	return b.funcs[r]
}

// A routine is one of the shared module's functions, being written.
type routine struct {
	Emitter
	*Environment
}

// define starts a routine and stores its parameters in params.
func (b *builder) define(r *Routine, params ...*wasm.Var) routine {
	f := b.declare(r)
	for i, p := range params {
		*p = f.Param(i)
	}
	return routine{Emitter{f, &b.Linkage}, b.Environment}
}

// jump ends the routine with a call of another that has the same results.
func (f routine) jump(r *Routine, args ...wasm.Operand) { f.TailCall(f.Routine(r), args...) }

func (f routine) jumpIf(cond wasm.Expr, r *Routine, args ...wasm.Operand) {
	f.If(cond, func() { f.jump(r, args...) })
}

// burn pays for work whose size the script chose.
func (f routine) burn(fuel wasm.Operand) {
	f.Rarely(f.Spend(fuel).Lt(0), func() { f.Do(f.Run(HostRefuel)) })
}

// eachWord runs body for the offsets 0, 8, ... below size.
func (f routine) eachWord(size wasm.Operand, body func(offset wasm.Var)) { f.wordsFrom(0, size, body) }

func (f routine) wordsFrom(start int, size wasm.Operand, body func(offset wasm.Var)) {
	offset, end := f.Let(I32(start)), f.Let(I32(size))
	f.While(offset.Lt(end), func() {
		body(offset)
		f.Set(offset, offset.Add(heap.Word))
	})
}

// copyWords copies upwards by words, which for a few of them is faster than memory.copy.
func (f routine) copyWords(dst, src wasm.Expr, size wasm.Operand) {
	to, from := f.Let(dst), f.Let(src)
	f.eachWord(size, func(offset wasm.Var) { f.Store(i64, to.Add(offset), 0, from.Add(offset).Load(i64, 0)) })
}

// copyLoosely copies in strides of heap.Slack, and so may read and write that many bytes too many.
// What it reads from within the destination is undefined.
func (f routine) copyLoosely(dst, src wasm.Expr, size wasm.Var) {
	to, from := f.Let(dst), f.Let(src)
	end := f.Let(from.Add(size))
	f.Loop(func(again wasm.Label) {
		for offset := heap.Slack - heap.Word; offset >= 0; offset -= heap.Word {
			f.Store(i64, to, offset, from.Load(i64, offset))
		}
		f.Set(to, to.Add(heap.Slack))
		f.Set(from, from.Add(heap.Slack))
		f.BrIf(again, from.LtU(end))
	})
}

// mix is the heap's hash of one word.
func (f routine) mix(x wasm.Expr) wasm.Expr {
	h := f.Let(x.Mul(f.Libraries.Seed()))
	f.Set(h, h.Xor(h.ShrU(32)).Mul(uint64(heap.MixMultiplier)))
	return h.Xor(h.ShrU(32))
}
