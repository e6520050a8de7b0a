// Package core builds the WebAssembly module that all scripts share, and defines the calling
// convention between scripts, that module and the host.
//
// Every Lua function, compiled or written in Go, has the signature
//
//	(fp i32, count i32) -> (first i64, count i32)
//
// where fp is the address of its frame on the Lua stack:
//
//	| link | function | arguments ... | locals and temporaries ... | the next frame
//	fp     +8         +16
//
// Results replace the frame, from fp on. The first is returned instead of stored, and is nil if
// there is none. The link leads to the caller's frame and line, for error messages.
//
// A routine that may fail or call a metamethod takes the caller's fp and a site. It handles
// the common cases and leaves the rest to the host, which implements each operation in full.
package core

import (
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

// Offsets in a frame.
const (
	FrameLink     = 0
	FrameFunction = 8
	FrameArgs     = 16

	// HeaderSlots is the number of slots before the arguments.
	HeaderSlots = FrameArgs / heap.Word
	// MinFrameSlots is the least that one call takes of the Lua stack. The stack's size thus
	// counts call depth, and allows about the 20,000 calls that Lua 5.1 does.
	MinFrameSlots = heap.StackSize / heap.Word / 20_000
	// SpareSlots are kept free above every frame, for calling a metamethod.
	SpareSlots = HeaderSlots + 4
)

// A site is 32 bits that name one operation in a chunk, and give the first slot
// of its frame that is free at that point:
//
//	| index: 20 | top: 12 |
//
// A link is the caller's site in the low half. Its high half is the caller's fp, if the site
// does not imply it, and these flags.
const (
	SiteTopBits = 12
	MaxSiteTop  = 1<<SiteTopBits - 1
	MaxSites    = 1 << (32 - SiteTopBits)

	LinkTailCall = 1 // The function that was called has been replaced.
	LinkMoved    = 2 // A vararg function moved its frame here, from the given fp.
	LinkFlags    = LinkTailCall | LinkMoved
)

// The mutable globals that the shared module exports.
const (
	// FuelGlobal counts down to the next call of HostTick or HostRefuel.
	FuelGlobal = "fuel"
	// StackLimitGlobal is the address that frames may reach without a call of HostGrowStack.
	StackLimitGlobal = "stack_limit"
)

// An Event is a key of a metatable. The arithmetic events are also the names of their operators.
type Event uint8

// The events.
const (
	EventAdd Event = iota
	EventSub
	EventMul
	EventDiv
	EventMod
	EventPow
	EventUnm
	EventIndex
	EventNewIndex
	EventCall
	EventConcat
	EventEq
	EventLt
	EventLe
	EventToString
	EventMetatable
	NumEvents
)

// String returns the event's key, such as "__add".
func (e Event) String() string {
	return [...]string{
		"__add", "__sub", "__mul", "__div", "__mod", "__pow", "__unm",
		"__index", "__newindex", "__call", "__concat", "__eq", "__lt", "__le", "__tostring", "__metatable",
	}[e]
}

// A Routine is a function that a module can import.
type Routine struct {
	Module, Name string
	Signature    wasm.Signature
}

const (
	i32 = wasm.I32
	i64 = wasm.I64
	f64 = wasm.F64
)

// LuaSignature is the signature of every Lua function.
var LuaSignature = wasm.Params(i32, i32).Returns(i64, i32)

var (
	binarySignature  = wasm.Params(i64, i64, i32, i32).Returns(i64)
	compareSignature = wasm.Params(i64, i64, i32, i32).Returns(i32)
	storeSignature   = wasm.Params(i64, i64, i64, i32, i32)
	convertSignature = wasm.Params(i64).Returns(i64)
)

func host(name string, sig wasm.Signature) *Routine { return &Routine{wasm.HostModule, name, sig} }

func shared(name string, sig wasm.Signature) *Routine { return &Routine{wasm.SharedModule, name, sig} }

// The host's routines. Those that name a top, and HostCall and HostConcat, may collect garbage.
var (
	HostCall      = host("call_go", LuaSignature)                                           // (fp, count)
	HostTick      = host("tick", wasm.Params(i32))                                          // (top)
	HostRefuel    = host("refuel", wasm.Params())                                           // ()
	HostCatchUp   = host("catch_up", wasm.Params())                                         // ()
	HostGrowStack = host("grow_stack", wasm.Params(i32, i32))                               // (end, fp)
	HostAlloc     = host("alloc", wasm.Params(i32).Returns(i32))                            // (size)
	HostGrowArray = host("grow_array", wasm.Params(i32, i32))                               // (table, size)
	HostRawSet    = host("grow_table", wasm.Params(i32, i64, i64))                          // (table, key, value)
	HostNewTable  = host("new_large_table", wasm.Params(i32, i32).Returns(i32))             // (size, entries)
	HostIntern    = host("grow_strings", convertSignature)                                  // (string)
	HostParse     = host("parse_number", convertSignature)                                  // (string)
	HostFormat    = host("format_number", convertSignature)                                 // (number)
	HostPow       = host("power", wasm.Params(f64, f64).Returns(f64))                       // (a, b)
	HostLength    = host("slow_length", wasm.Params(i64, i32, i32).Returns(f64))            // (value, fp, site)
	HostGet       = host("slow_get", binarySignature)                                       // (object, key, fp, site)
	HostSet       = host("slow_set", storeSignature)                                        // (object, key, value, fp, site)
	HostArith     = host("slow_arith", wasm.Params(i64, i64, i32, i32, i32).Returns(i64))   // (a, b, fp, site, event)
	HostCompare   = host("slow_compare", wasm.Params(i64, i64, i32, i32, i32).Returns(i32)) // (a, b, fp, site, event)
	HostConcat    = host("slow_concat", wasm.Params(i32, i32, i32).Returns(i64))            // (count, fp, site)
	HostCallable  = host("make_callable", wasm.Params(i32, i32, i32))                       // (count, fp, site)
	HostReject    = host("reject", wasm.Params(i64, i32, i32))                              // (value, fp, site)
)

// The shared module's routines, each described where it is defined.
var (
	Invoke       = shared("invoke", LuaSignature)
	Call         = shared("call", wasm.Params(i32, i32, i32).Returns(i64, i32))
	TailCall     = shared("tail_call", wasm.Params(i32, i32, i32, i32).Returns(i64, i32))
	Postpone     = shared("postpone", wasm.Params(i32, i32, i32))
	Enqueue      = shared("enqueue", wasm.Params(i32, i32, i32).Returns(i32))
	Enter        = shared("enter", wasm.Params(i32, i32, i32, i32))
	EnterVararg  = shared("enter_vararg", wasm.Params(i32, i32, i32, i32).Returns(i32))
	PushVarargs  = shared("push_varargs", wasm.Params(i32, i32, i32).Returns(i32))
	Results      = shared("results", wasm.Params(i32, i32, i32).Returns(i64, i32))
	Allocate     = shared("allocate", wasm.Params(i32).Returns(i32))
	NewTable     = shared("new_table", wasm.Params(i32, i32).Returns(i32))
	NewList      = shared("new_list", wasm.Params(i32, i32).Returns(i32))
	Seal         = shared("seal", wasm.Params(i32, i32))
	SetList      = shared("set_list", wasm.Params(i32, i32, i32, i32))
	Get          = shared("get", binarySignature)
	GetField     = shared("get_field", binarySignature)
	RawGet       = shared("raw_get", wasm.Params(i32, i64).Returns(i64))
	Set          = shared("set", storeSignature)
	SetField     = shared("set_field", storeSignature)
	Append       = shared("append", wasm.Params(i32, i64))
	Length       = shared("length", wasm.Params(i64, i32, i32).Returns(f64))
	Concat       = shared("concat", wasm.Params(i32, i32, i32).Returns(i64))
	Equal        = shared("equal", compareSignature)
	Less         = shared("less", compareSignature)
	LessEqual    = shared("less_equal", compareSignature)
	ToNumber     = shared("to_number", convertSignature)
	CheckNumber  = shared("check_number", wasm.Params(i64, i32, i32).Returns(f64))
	TypeName     = shared("type_name", convertSignature)
	Arithmetic   = arithmeticRoutines()
	rawSet       = shared("raw_set", wasm.Params(i32, i64, i64))
	growTable    = shared("make_room", wasm.Params(i32, i64, i64))
	getInherited = shared("get_inherited", binarySignature)
	setInherited = shared("set_inherited", storeSignature)
	findHandler  = shared("find_handler", wasm.Params(i64, i64).Returns(i64))
	callHandler  = shared("call_handler", wasm.Params(i64, i64, i64, i32, i32).Returns(i64))
	coerce       = shared("coerce", HostArith.Signature)
	intern       = shared("intern", convertSignature)
	order        = shared("order", wasm.Params(i32, i32).Returns(i32))
	readDecimal  = shared("read_decimal", convertSignature)
	numberText   = shared("number_text", convertSignature)
)

func arithmeticRoutines() (routines [EventUnm + 1]*Routine) {
	for event := range routines {
		routines[event] = shared(Event(event).String()[2:], binarySignature)
	}
	return routines
}
