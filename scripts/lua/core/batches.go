package core

import (
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

// A crossing between Go and WebAssembly costs more than most steps of a library's loop. So Go
// prepares a batch, an array that holds a fixed number of values for each step, and one of the
// functions here works through it. Neither is in a library.
const (
	// Replay is the code of an iterator that returns the next step's values.
	// When its batch is used up it falls back on its Go half, unless that was the last.
	Replay = "batch.replay"
	// MapBatch takes a batch, its width and a function. It calls the function on each step and puts
	// the result in place of the step's first value. It stops after a result that is true but no text.
	MapBatch = "batch.map"
)

// The first upvalues of a Replay iterator. The integers are in the low halves of their values.
const (
	ReplayBatch = iota
	ReplayNext  // An index in the batch.
	ReplayWidth
	ReplayLast // True or False.
	ReplayUpvalues
)

// MaxBatchWidth is the most values in one step.
const MaxBatchWidth = 32

func (f builtin) replay() {
	upvalue := func(i int) int { return heap.ClosureUpvalues + i*heap.Word }
	self := f.Checked(f.fp.Load(i32, FrameFunction), upvalue(ReplayUpvalues))
	last, width := f.Let(self.Load(i64, upvalue(ReplayLast))), f.Let(self.Load(i32, upvalue(ReplayWidth)))
	batch, next := f.Header(self.Load(i32, upvalue(ReplayBatch))), f.Let(self.Load(i32, upvalue(ReplayNext)))
	f.If(next.GeU(batch.Load(i32, heap.TableExtent)), func() {
		f.BrIf(f.slow, last.Eq(heap.False))
		f.Return(heap.Nil, 0)
	})
	f.Store(i32, self, upvalue(ReplayNext), next.Add(width))
	f.ReturnIf(width.Eq(1), Element(batch, next.Expr).Load(i64, 0), 1)
	f.needStack(Slot(f.fp.Expr, width.Add(SpareSlots)), f.fp)
	f.jump(Results, f.fp, Element(batch, next.Expr), width)
}

func (f builtin) mapBatch() {
	const callee = FrameArgs + 3*heap.Word
	f.needStack(f.fp.Add(callee+(MaxBatchWidth+SpareSlots)*heap.Word), f.fp)
	batch, size := f.Header(f.arg(0).Low()), f.Let(f.integer(f.arg(1)).Shl(3))
	step, end := f.Let(Element(batch, I32(0))), f.Let(Element(batch, batch.Load(i32, heap.TableExtent)))
	f.While(step.LtU(end), func() {
		f.copyWords(f.fp.Add(callee+FrameArgs), step.Expr, size)
		result := f.Let(f.callFromBuiltin(f.fp, callee, f.arg(2), size.ShrU(3)))
		f.Store(i64, step, 0, result)
		f.ReturnIf(result.LtU(heap.False).And(IsNumber(result.Expr).IsZero()).And(IsNot(result.Expr, heap.TagString)), heap.Nil, 0)
		f.Set(step, step.Add(size))
	})
	f.Return(heap.Nil, 0)
}

// callFromBuiltin calls fn in the frame at an offset from fp, whose count arguments are ready, and returns its first result.
func (f routine) callFromBuiltin(fp wasm.Var, offset int, fn wasm.Expr, count wasm.Operand) wasm.Expr {
	callee := f.Let(fn)
	f.Store(i64, fp, offset+FrameFunction, callee)
	f.Store(i64, fp, offset+FrameLink, fp.Wide().Shl(32))
	return f.CallIndirect(LuaSignature, codeOf(callee.Expr), fp.Add(offset), count).First()
}
