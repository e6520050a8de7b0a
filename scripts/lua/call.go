package lua

import (
	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

const (
	// maxNestedCalls bounds calls from Go back into Lua, as Lua 5.1 bounds those from C.
	maxNestedCalls = 200
	// firstStack is the part of the Lua stack that is cleared for every run.
	firstStack = 1 << 10
	// shallowStack is the most Lua stack that an entry may use and still be
	// kept. An entry's native stack grows in step, and never shrinks.
	shallowStack = 32 << 10
	// callFuel is the cost of crossing between Go and WebAssembly.
	callFuel = 50
)

// startStack gives a thread an empty stack, with one frame that has no caller.
func (s *State) startStack() {
	s.position = position{frame: frame{fp: s.stackBase}, top: s.stackBase + core.FrameArgs, depth: s.depthAtStart()}
	s.setStackLimit(s.stackBase + firstStack)
	s.heap.Store(s.stackBase+core.FrameLink, 0)
	s.heap.Store(s.stackBase+core.FrameFunction, False)
}

func (s *State) depthAtStart() int {
	if s.thread == nil {
		return 0
	}
	return s.thread.baseDepth
}

func (s *State) setStackLimit(limit uint32) {
	if limit > s.cleared {
		clear(s.heap.Range(s.cleared, limit))
		s.cleared = limit
	}
	if s.stackLimit = limit; limit != s.sharedLimit {
		s.sharedLimit = limit
		s.limit.Set(uint64(limit))
	}
}

// growStack lets the stack reach at least the address end.
func (s *State) growStack(end uint32) {
	size := end - s.stackBase
	if size > heap.StackSize {
		s.Errorf("stack overflow")
	}
	size = min(size+size/2, heap.StackSize) &^ (heap.Word - 1)
	if s.thread != nil {
		s.holdStack(s.thread, int(size))
	}
	s.setStackLimit(s.stackBase + size)
}

// Call calls fn and returns its first result, or Nil. An error in fn passes through the caller.
func (s *State) Call(fn Value, args ...Value) Value {
	fp := s.pushFrame(fn)
	for _, arg := range args {
		s.Push(arg)
	}
	if !s.invoke(fp) {
		panic(wasm.ErrUnwind)
	}
	s.top = fp
	return s.heap.Load(fp)
}

// pushFrame starts a frame for a call from Go, whose arguments are pushed next.
func (s *State) pushFrame(fn Value) (fp uint32) {
	if fp = s.top; fp+core.FrameArgs > s.stackLimit {
		s.growStack(fp + core.FrameArgs)
	}
	s.heap.Store(fp+core.FrameLink, Value(s.frame.fp)<<32)
	s.heap.Store(fp+core.FrameFunction, fn)
	s.top = fp + core.FrameArgs
	return fp
}

// invoke calls the frame at fp, whose arguments reach to the top. The results replace
// the frame and reach to the new top. If it returns false, s.failure says why.
func (s *State) invoke(fp uint32) bool {
	fn := s.heap.Load(fp + core.FrameFunction)
	if !fn.IsFunction() {
		fn = s.makeCallable(fp)
	}
	if s.depth >= maxNestedCalls {
		s.operationError("C stack overflow")
	}
	if s.heap.Code(fn) == core.GoFunction {
		s.invokeGo(fp)
		return true
	}
	if s.meter.Fuel -= callFuel; s.meter.Fuel < 0 {
		s.checkMeter()
	}
	entry, caller, shallow := s.takeEntry(), s.position, s.top+shallowStack
	if s.stackLimit > shallow {
		s.setStackLimit(shallow) // So that a deep call shows, by raising it.
	}
	entry.Stack[0], entry.Stack[1] = uint64(fp), uint64(s.top-fp-core.FrameArgs)/heap.Word
	s.depth++
	err := entry.Call()
	if s.stackLimit <= shallow {
		s.entries = append(s.entries, entry)
	}
	if s.stackLimit < caller.stackLimit {
		s.setStackLimit(caller.stackLimit)
	}
	s.frame, s.depth = caller.frame, caller.depth
	if err != nil {
		s.top, s.failure = fp, s.takeFailure(err)
		return false
	}
	s.heap.Store(fp, Value(entry.Stack[0]))
	s.top = fp + uint32(entry.Stack[1])*heap.Word
	s.catchUp()
	return true
}

// invokeGo spares a call from one Function to another the trip through WebAssembly. An error in it panics.
func (s *State) invokeGo(fp uint32) {
	caller := s.frame
	s.depth++
	p := [...]uint64{uint64(fp), uint64(s.top-fp-core.FrameArgs) / heap.Word}
	s.callGo(p[:])
	s.heap.Store(fp, Value(p[0]))
	s.frame, s.top, s.depth = caller, fp+uint32(p[1])*heap.Word, s.depth-1
}

func (s *State) takeEntry() *wasm.Entry {
	last := len(s.entries) - 1
	if last < 0 {
		return s.sandbox.Entry(core.Invoke.Name)
	}
	entry := s.entries[last]
	s.entries[last], s.entries = nil, s.entries[:last]
	return entry
}

// makeCallable puts the __call handler of the value in the frame at fp before it, and returns that.
func (s *State) makeCallable(fp uint32) Value {
	at := fp + core.FrameFunction
	handler := s.handler(s.heap.Load(at), core.EventCall)
	if !handler.IsFunction() {
		s.operandError("call", s.heap.Load(at), s.calledOperand(fp))
	}
	s.Push(Nil)
	s.Charge(int(s.top-at) / heap.Word)
	copy(s.heap.Range(at+heap.Word, s.top), s.heap.Range(at, s.top))
	s.heap.Store(at, handler)
	return handler
}

// callGo is core.HostCall. It runs the Function in a frame, and moves its results into place.
func (s *State) callGo(p []uint64) {
	p = p[:2]
	fp, args, count := uint32(p[0]), integer(p[1]), 0
	s.frame, s.top = frame{fp, args}, fp+core.FrameArgs+uint32(args)*heap.Word
	if s.meter.Fuel -= callFuel + args; s.meter.Fuel < 0 || s.heap.HasPostponed() || s.heap.Due() {
		s.catchUp()
		s.safepoint()
		s.Charge(0)
	}
	if handle := s.heap.Handle(s.callee()); handle < len(s.functions) {
		count = s.functions[handle](s)
	} else {
		count = s.handles[handle-len(s.functions)].fn(s)
	}
	if p[0], p[1] = uint64(Nil), uint64(count); count == 0 {
		return
	}
	results := s.top - uint32(count)*heap.Word
	p[0] = uint64(s.heap.Load(results))
	if count > 1 {
		s.Charge(count)
		copy(s.heap.Range(fp, s.top), s.heap.Range(results, s.top))
	}
}
