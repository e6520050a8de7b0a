package heap

// A closure holds copies of the variables it captures. One that is assigned after capture
// is a cell, a single word in the heap that its closures share.
//
//	| code | count | handle | upvalues ...
//	0      4       5        8
//
// A coroutine has the same layout, with its body as the only upvalue.
const (
	ClosureCode     = 0 // An index in the worker's function table.
	ClosureCount    = 4 // One byte: the number of upvalues.
	ClosureUpvalues = 8
)

// NewClosure makes a function or, with TagThread, a coroutine.
func (h *Heap) NewClosure(tag, code uint32, handle int, upvalues ...Value) Value {
	addr := h.Alloc(ClosureUpvalues + len(upvalues)*Word)
	h.Store(addr, Value(handle<<8|len(upvalues))<<(8*ClosureCount)|Value(code))
	h.storeAll(addr+ClosureUpvalues, upvalues)
	return Box(tag, addr)
}

// MainClosure returns the main function of a run, whose code is at the given index.
func (h *Heap) MainClosure(code uint32) Value {
	h.setRegister(mainClosure+ClosureCode, code)
	return Box(TagFunction, mainClosure)
}

// Code returns a function's index in the function table.
func (h *Heap) Code(fn Value) uint32 { return h.U32(fn.Addr() + ClosureCode) }

// SetCode changes a function's index in the function table.
func (h *Heap) SetCode(fn Value, code uint32) { h.setU32(fn.Addr()+ClosureCode, code) }

// Handle returns the number that fn was made with.
func (h *Heap) Handle(fn Value) int { return int(h.U32(fn.Addr()+ClosureCount) >> 8) }

// UpvalueAddr returns the address of upvalue i of fn, counted from 0.
func UpvalueAddr(fn Value, i int) uint32 { return fn.Addr() + ClosureUpvalues + uint32(i)*Word }
