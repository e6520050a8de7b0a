package lua

import (
	"errors"
	"iter"

	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

// A coroutine is a goroutine with a native stack of its own. Its frames hold addresses in the
// Lua stack, which so cannot move: all threads use the same addresses, and a switch copies out
// the part that is in use.
const (
	// threadCost is the memory charged for a started coroutine's goroutine and native stack.
	threadCost = 24 << 10
	// nativeStackFactor is the memory charged for each byte of Lua stack that it reaches.
	nativeStackFactor = 8
)

var errAbandoned = errors.New("the coroutine will never be resumed")

type status string

const (
	suspended status = "suspended"
	running   status = "running"
	normal    status = "normal" // It has resumed another.
	dead      status = "dead"
)

type thread struct {
	object Value
	status status
	stack  savedStack // While it is suspended.
	held   int        // The memory charged for it.

	next  func() (struct{}, bool)
	stop  func()
	yield func(struct{}) bool

	// While it runs or is normal:
	resumer      *thread
	resumerStack savedStack
	baseDepth    int
}

type savedStack struct {
	position
	bytes []byte
}

func coroutineLibrary() Library {
	return Library{Name: "coroutine", Functions: map[string]Function{
		"create":  func(s *State) int { return s.Return(s.newThread()) },
		"wrap":    func(s *State) int { return s.Return(s.NewClosure(resumeWrapped, s.newThread())) },
		"resume":  coroutineResume,
		"yield":   coroutineYield,
		"status":  func(s *State) int { return s.Return(s.NewString(string(s.checkThread().status))) },
		"running": coroutineRunning,
	}}
}

func (s *State) newThread() Value {
	body := s.Arg(1)
	if !body.IsFunction() || s.heap.Code(body) < core.NumBuiltins {
		s.ArgError(1, "Lua function expected")
	}
	t := &thread{status: suspended}
	t.object = s.newHandle(heap.TagThread, handle{thread: t}, body)
	return t.object
}

func (s *State) threadOf(v Value) *thread { return s.handles[s.heap.Handle(v)-len(s.functions)].thread }

func (s *State) checkThread() *thread {
	if s.Arg(1).Type() != TypeThread {
		s.ArgError(1, "coroutine expected")
	}
	return s.threadOf(s.Arg(1))
}

func coroutineRunning(s *State) int {
	if s.thread == nil {
		return s.Return(Nil)
	}
	return s.Return(s.thread.object)
}

func coroutineResume(s *State) int {
	ok := s.resume(s.checkThread(), 2)
	s.Push(Bool(ok))
	return 1 + s.Return(s.transfer...)
}

func resumeWrapped(s *State) int {
	if s.resume(s.threadOf(s.Upvalue(1)), 1) {
		return s.Return(s.transfer...)
	}
	s.raiseAt(1, s.transfer[0])
	return 0
}

func coroutineYield(s *State) int {
	t := s.thread
	if t == nil || s.depth != t.baseDepth+1 {
		s.operationError("attempt to yield across metamethod/C-call boundary")
	}
	s.takeTransfer(s.argAddr(1))
	s.saveStack(&t.stack)
	if !t.yield(struct{}{}) {
		s.Stop(errAbandoned)
	}
	s.restoreStack(&t.stack)
	s.depth = t.baseDepth + 1
	return s.Return(s.transfer...)
}

// takeTransfer moves the values from an address to the top into s.transfer.
func (s *State) takeTransfer(from uint32) {
	s.transfer = s.transfer[:0]
	for at := from; at < s.top; at += heap.Word {
		s.transfer = append(s.transfer, s.heap.Load(at))
	}
}

func (s *State) saveStack(to *savedStack) {
	to.position, to.bytes = s.position, append(to.bytes[:0], s.heap.Range(s.stackBase, s.top)...)
	s.Charge(4*callFuel + len(to.bytes)/heap.Word)
}

func (s *State) restoreStack(from *savedStack) {
	copy(s.heap.Range(s.stackBase, from.top), from.bytes)
	s.position = from.position
	s.setStackLimit(from.stackLimit)
}

// resume runs t with the arguments from the given one on. It leaves
// in s.transfer what t yielded or returned or, if it returns false, the error.
func (s *State) resume(t *thread, firstArg int) bool {
	if t.status != suspended {
		s.transfer = append(s.transfer[:0], s.NewString("cannot resume "+string(t.status)+" coroutine"))
		return false
	}
	if s.depth >= maxNestedCalls {
		s.transfer = append(s.transfer[:0], s.NewString("C stack overflow"))
		return false
	}
	if t.next == nil {
		s.holdStack(t, firstStack)
		t.next, t.stop = iter.Pull(func(yield func(struct{}) bool) {
			t.yield = yield
			s.runThread(t)
		})
	}
	s.takeTransfer(s.argAddr(firstArg))
	s.saveStack(&t.resumerStack)
	t.resumer, t.baseDepth = s.thread, s.depth
	s.switchTo(t, normal)
	_, yielded := t.next()
	s.switchTo(t.resumer, suspended)
	s.restoreStack(&t.resumerStack)
	if t.resumer = nil; cap(t.resumerStack.bytes) > firstStack {
		t.resumerStack.bytes = nil // It is not charged to t, so t does not keep it.
	}
	if yielded {
		return true
	}
	s.endThread(t)
	if s.failure == nil {
		return true
	}
	s.transfer = append(s.transfer[:0], s.catch().Value)
	return false
}

// switchTo makes t, or the main thread if it is nil, the running one, and leaves the current one in the given status.
func (s *State) switchTo(t *thread, left status) {
	if s.thread != nil {
		s.thread.status = left
	}
	if s.thread = t; t != nil {
		t.status = running
	}
}

// runThread is the goroutine of a coroutine. It leaves results in s.transfer, or sets s.failure.
func (s *State) runThread(t *thread) {
	defer func() {
		if r := recover(); r != nil {
			s.failure = s.takeFailure(r)
		}
	}()
	s.startStack()
	fp := s.pushFrame(s.heap.Load(heap.UpvalueAddr(t.object, 0)))
	s.Return(s.transfer...)
	if !s.invoke(fp) {
		panic(wasm.ErrUnwind)
	}
	s.takeTransfer(fp)
}

// holdStack charges t for a Lua stack of the given size.
func (s *State) holdStack(t *thread, size int) {
	if cost := threadCost + nativeStackFactor*size; cost > t.held {
		s.heap.Hold(cost - t.held)
		t.held = cost
	}
}

// endThread frees what a coroutine holds, and unwinds it if it has not finished.
func (s *State) endThread(t *thread) {
	if t.stop != nil {
		position, failure := s.position, s.failure
		s.stackLimit = t.stack.stackLimit // Which decides whether its entry is kept.
		t.stop()
		s.position, s.failure = position, failure
		s.setStackLimit(s.stackLimit)
	}
	s.heap.Hold(-t.held)
	*t = thread{object: t.object, status: dead}
}
