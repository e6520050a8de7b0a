package core

import (
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

func (b *builder) defineCalls() {
	b.invoke()
	b.call()
	b.tailCall()
	b.enqueue()
	b.postpone()
	b.callHandler()
	b.enter()
	b.enterVararg()
	b.pushVarargs()
	b.results()
}

// frameAt returns the address of the first free slot at a site.
func frameAt(fp, site wasm.Var) wasm.Expr { return Slot(fp.Expr, site.And(MaxSiteTop)) }

func codeOf(fn wasm.Expr) wasm.Expr { return fn.Low().Load(i32, heap.ClosureCode) }

// invoke is the host's way in. It calls the function in a frame that is ready.
func (b *builder) invoke() {
	var fp, count wasm.Var
	f := b.define(Invoke, &fp, &count)
	f.TailCallIndirect(LuaSignature, codeOf(fp.Load(i64, FrameFunction)), fp, count)
}

// prepareCall links the frame at a site, and returns it and the value to call.
func (f routine) prepareCall(fp, site wasm.Var) (frame, fn wasm.Var) {
	frame = f.Let(frameAt(fp, site))
	fn = f.Let(frame.Load(i64, FrameFunction))
	f.Store(i64, frame, FrameLink, site.Wide())
	return frame, fn
}

// call calls the value that the caller has put, with count arguments, in the frame at a site.
func (b *builder) call() {
	var count, fp, site wasm.Var
	f := b.define(Call, &count, &fp, &site)
	frame, fn := f.prepareCall(fp, site)
	f.If(Is(fn.Expr, heap.TagFunction), func() { f.TailCallIndirect(LuaSignature, codeOf(fn.Expr), frame, count) })
	f.Do(f.Run(HostCallable, count, fp, site))
	f.jump(Call, count.Add(1), fp, site)
}

// tailCall is call for "return f(...)" in a function that was called at the frame home.
// As in Lua 5.1, a library function does not replace its caller, whose line its errors need.
func (b *builder) tailCall() {
	var count, fp, site, home wasm.Var
	f := b.define(TailCall, &count, &fp, &site, &home)
	frame, fn := f.prepareCall(fp, site)
	f.If(IsNot(fn.Expr, heap.TagFunction), func() {
		f.Do(f.Run(HostCallable, count, fp, site))
		f.jump(TailCall, count.Add(1), fp, site, home)
	})
	code := f.Let(codeOf(fn.Expr))
	f.If(code.LtU(NumBuiltins), func() {
		first, results := f.LetBoth(f.CallIndirect(LuaSignature, code.Expr, frame, count))
		f.ReturnIf(results.LeU(1), first, results)
		f.Store(i64, frame, 0, first)
		f.jump(Results, home, frame, results)
	})
	f.copyWords(home.Add(FrameFunction), frame.Add(FrameFunction), count.Add(1).Shl(3))
	f.Store(i32, home, FrameLink+4, home.Load(i32, FrameLink+4).Or(LinkTailCall))
	f.Spend(count)
	f.TailCallIndirect(LuaSignature, code.Expr, home, count)
}

// PostponedFrame is the offset of the frame in a record of a postponed call. The record starts
// with a stand-in for the caller's frame, which has the count where its link would be:
//
//	| count | caller | link | function | arguments ...
const PostponedFrame = FrameArgs

// MaxPostponedArgs is the most arguments that a record has room for.
const MaxPostponedArgs = (heap.PostponedSize - PostponedFrame - FrameArgs) / heap.Word

// enqueue adds a record to a queue of calls that the host runs when it next has control, which saves a trip
// to the host. It returns the record's frame, to which the caller must add the function and count arguments.
func (b *builder) enqueue() {
	var count, fp, site wasm.Var
	f := b.define(Enqueue, &count, &fp, &site)
	registers := f.Registers()
	used := f.Let(registers.Load(i32, heap.RegPostponed))
	end := f.Let(Slot(used.Add(PostponedFrame+FrameArgs), count.Expr))
	f.If(end.GtU(heap.PostponedSize), func() {
		f.Do(f.Run(HostCatchUp))
		f.jump(Enqueue, count, fp, site)
	})
	f.Store(i32, registers, heap.RegPostponed, end)
	record := f.Let(used.Add(heap.PostponedStart))
	f.Store(i64, record, PostponedFrame+FrameLink, site.And(^MaxSiteTop).Or(PostponedFrame/heap.Word).Wide())
	f.Store(i64, record, FrameFunction, fp.Load(i64, FrameFunction))
	f.Store(i32, record, 0, count)
	f.Return(record.Add(PostponedFrame))
}

// postpone is call for a Go function whose results are not wanted. It moves the frame to the queue, if that is large enough.
func (b *builder) postpone() {
	var count, fp, site wasm.Var
	f := b.define(Postpone, &count, &fp, &site)
	f.If(count.GtU(MaxPostponedArgs), func() {
		f.Do(f.Run(Call, count, fp, site).First())
		f.Return()
	})
	f.copyWords(f.Run(Enqueue, count, fp, site).Add(FrameFunction), frameAt(fp, site).Add(FrameFunction), count.Add(1).Shl(3))
}

// callWith calls a function from a site, and returns its first result.
func (f routine) callWith(fp, site, fn wasm.Var, args ...wasm.Var) wasm.Expr {
	frame := f.Let(frameAt(fp, site))
	for i := len(args) - 1; i >= 0; i-- {
		f.Store(i64, frame, FrameArgs+i*heap.Word, args[i])
	}
	f.Store(i64, frame, FrameFunction, fn)
	f.Store(i64, frame, FrameLink, site.Wide())
	return f.CallIndirect(LuaSignature, codeOf(fn.Expr), frame, len(args)).First()
}

// callHandler returns handler(a, b).
func (b *builder) callHandler() {
	var handler, x, y, fp, site wasm.Var
	f := b.define(callHandler, &handler, &x, &y, &fp, &site)
	f.Return(f.callWith(fp, site, handler, x, y))
}

func (f routine) needStack(end wasm.Expr, fp wasm.Var) {
	f.Rarely(end.GtU(f.StackLimit), func() { f.Do(f.Run(HostGrowStack, end, fp)) })
}

// enter is the slow path of a function's prologue. It makes room for a frame of
// size bytes, sets missing arguments to nil, and reports to the host if fuel has run out.
func (b *builder) enter() {
	var fp, count, params, size wasm.Var
	f := b.define(Enter, &fp, &count, &params, &size)
	f.needStack(fp.Add(size), fp)
	f.While(count.Lt(params), func() {
		f.Store(i64, Slot(fp.Expr, count.Expr), FrameArgs, heap.Nil)
		f.Set(count, count.Add(1))
	})
	f.If(f.Fuel.Lt(0), func() { f.Do(f.Run(HostTick, Slot(fp.Expr, count.Expr).Add(FrameArgs))) })
}

// enterVararg is the prologue of a vararg function. It leaves the extra
// arguments where they are, and returns a new frame above them.
func (b *builder) enterVararg() {
	var fp, count, params, size wasm.Var
	f := b.define(EnterVararg, &fp, &count, &params, &size)
	below := f.Let(count.Gt(params).Select(count.Expr, params).Shl(3).Add(FrameArgs))
	frame := f.Let(fp.Add(below))
	f.Rarely(f.Fuel.Or(f.StackLimit.Sub(frame.Add(size))).Or(count.Sub(params)).Lt(0), func() {
		f.Do(f.Run(Enter, fp, count, params, below.Add(size)))
	})
	f.copyWords(frame.Add(FrameFunction), fp.Add(FrameFunction), params.Add(1).Shl(3))
	f.Store(i64, frame, FrameLink, fp.Or(LinkMoved).Wide().Shl(32))
	f.Return(frame)
}

// Home returns the frame at which the vararg function that runs at fp was called.
func Home(fp wasm.Expr) wasm.Expr { return fp.Load(i32, FrameLink+4).Sub(LinkMoved) }

// Varargs returns the address of a function's extra arguments, which end at fp.
func Varargs(fp wasm.Expr, params wasm.Operand) wasm.Expr {
	return Slot(Home(fp), I32(params)).Add(FrameArgs)
}

// pushVarargs copies the extra arguments of the function at fp to dst, and returns their number.
func (b *builder) pushVarargs() {
	var dst, fp, params wasm.Var
	f := b.define(PushVarargs, &dst, &fp, &params)
	src := f.Let(Varargs(fp.Expr, params))
	size := f.Let(fp.Sub(src))
	f.needStack(dst.Add(size).Add(SpareSlots*heap.Word), fp)
	f.copyWords(dst.Expr, src.Expr, size)
	f.burn(size.ShrU(2))
	f.Return(size.ShrU(3))
}

// results returns the count values at src from the function that was called at the frame home.
func (b *builder) results() {
	var home, src, count wasm.Var
	f := b.define(Results, &home, &src, &count)
	f.ReturnIf(count.IsZero(), heap.Nil, 0)
	f.copyWords(home.Expr, src.Expr, count.Shl(3))
	f.Spend(count)
	f.Return(home.Load(i64, 0), count)
}
