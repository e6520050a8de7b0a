package lua

import (
	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
)

// A Function is a Lua function written in Go. Its results are the last values that it pushed,
// and it returns their number. It is shared by all workers, so it keeps its state in the State.
type Function func(s *State) int

// A Library is a read-only global table. Libraries with the same name are merged,
// and the members of one with no name are globals themselves.
type Library struct {
	Name      string
	Functions map[string]Function
	Values    map[string]Value // Numbers, booleans and light userdata.
	Strings   map[string]string
	// OneResult may name functions that always have exactly one result, whose calls compile to less.
	OneResult []string
	// Postponable may name functions that look at State.Postponed.
	Postponable []string
}

// handleCost is the memory charged for the Go half of a closure.
const handleCost = 128

// A handle is the Go half of a function or coroutine that was made during a run.
type handle struct {
	object Value // Nil if the handle is free.
	fn     Function
	thread *thread
}

// NewClosure makes a Lua function of fn. Values that fn needs must be among
// the upvalues, at most 255, where the collector sees them.
func (s *State) NewClosure(fn Function, upvalues ...Value) Value {
	return s.newHandle(heap.TagFunction, handle{fn: fn}, upvalues...)
}

// Upvalue returns upvalue i, counted from 1, of the running closure.
func (s *State) Upvalue(i int) Value { return s.heap.Load(heap.UpvalueAddr(s.callee(), i-1)) }

// SetUpvalue changes upvalue i of the running closure.
func (s *State) SetUpvalue(i int, v Value) { s.heap.Store(heap.UpvalueAddr(s.callee(), i-1), v) }

func (s *State) callee() Value { return s.heap.Load(s.frame.fp + core.FrameFunction) }

// newHandle makes an object with a Go half. Handles are numbered after the libraries' functions.
func (s *State) newHandle(tag uint32, h handle, upvalues ...Value) Value {
	s.heap.Hold(handleCost)
	i := len(s.handles)
	if last := len(s.freeHandles) - 1; last >= 0 {
		i, s.freeHandles = s.freeHandles[last], s.freeHandles[:last]
	} else {
		s.handles = append(s.handles, handle{object: Nil})
	}
	h.object = s.heap.NewClosure(tag, core.GoFunction, len(s.functions)+i, upvalues...)
	s.handles[i] = h
	return h.object
}

// Local returns the run's one value of type T, which is zero at first.
// A library keeps its settings there, under a type of its own.
func Local[T any](s *State) *T { return findOrAdd[T](&s.locals) }

// Scratch is like Local, but the value stays with the worker from run to run. It is for
// buffers that are worth reusing; nothing in it may show in a later run.
func Scratch[T any](s *State) *T { return findOrAdd[T](&s.scratch) }

// ExistingLocal is Local, or nil if the run has not asked for that yet.
func ExistingLocal[T any](s *State) *T { return find[T](s.locals) }

func find[T any](list []any) *T {
	for _, item := range list {
		if p, ok := item.(*T); ok {
			return p
		}
	}
	return nil
}

func findOrAdd[T any](list *[]any) *T {
	if p := find[T](*list); p != nil {
		return p
	}
	p := new(T)
	*list = append(*list, p)
	return p
}
