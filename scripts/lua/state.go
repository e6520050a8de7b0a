package lua

import (
	"fmt"
	"time"

	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

const (
	// maxKeptMemory is the largest linear memory that stays in the pool; it cannot shrink.
	maxKeptMemory = 8 << 20
	// maxKeptItems bounds each of the lists that a worker reuses from run to run.
	maxKeptItems = 32
)

// The reasons for which a run is stopped. pcall cannot catch them.
var (
	ErrTimeout = wasm.ErrTimeout
	ErrMemory  = heap.ErrMemory
)

// Limits bounds one run. A zero field is no limit, except that memory never passes 512 MiB.
type Limits struct {
	Timeout time.Duration
	Memory  int
	// Poll is called about every 0.5 ms, so never by a short run. An error from it stops the run.
	Poll func() error
}

// A State is a worker: a Lua heap and stack, used by one goroutine at a time.
type State struct {
	// Host is for the embedder. It stays with the worker from run to run.
	Host any

	runtime     *Runtime
	globals     *globals
	functions   []Function // The libraries', by handle.
	sandbox     *wasm.Sandbox[*State]
	entries     []*wasm.Entry // Not in use.
	fuel        wasm.Global
	limit       wasm.Global // A copy of stackLimit.
	sharedLimit uint32      // What limit holds.
	broken      bool        // By a fault in the run time itself.
	linker

	heap  heap.Heap
	meter wasm.Meter
	position
	stackBase uint32
	cleared   uint32 // The stack up to here holds no value from an earlier run or collection.
	failure   error  // Why the stack is being unwound.

	thread      *thread // The running coroutine, or nil.
	transfer    []Value // Values on their way between coroutines.
	handles     []handle
	freeHandles []int
	pinned      map[Value]struct{} // The literals of loaded chunks.

	buffer          []byte
	locals, scratch []any
}

// position is where the running thread stands.
type position struct {
	frame      frame
	top        uint32
	stackLimit uint32 // The stack may reach this far without growStack.
	depth      int    // Of calls from Go into WebAssembly.
}

// A frame is that of the running Function.
type frame struct {
	fp   uint32
	args int
}

func (r *Runtime) newState() (*State, error) {
	s := &State{runtime: r, globals: r.globals, functions: r.globals.functions, meter: r.wasm.Meter()}
	s.scripts, s.loaded = map[*Script]*linkedScript{}, map[loadedKey]uint32{}
	shared, err := r.shared()
	if err != nil {
		return nil, fmt.Errorf("compile the Lua run time: %w", err)
	}
	if s.sandbox, err = r.wasm.NewSandbox(shared, s); err != nil {
		return nil, err
	}
	s.fuel, s.limit = s.sandbox.Global(core.FuelGlobal), s.sandbox.Global(core.StackLimitGlobal)
	s.refill()
	s.heap.Init(heapOwner{s}, s.sandbox.Memory(0), r.globals.Libraries)
	s.heap.Stress = r.config.StressCollector
	return s, nil
}

func (s *State) worthKeeping() bool {
	return !s.broken && s.heap.Size() <= maxKeptMemory && !s.pinsTooMuch()
}

// Run starts from a clean heap and calls body with the script's main function. Body sets the
// variables, calls the function and reads the result. Run returns nil, an *Error, or the
// reason for a stop: ErrTimeout, ErrMemory, or an error from Limits.Poll or Stop.
func (s *State) Run(script *Script, limits Limits, body func(chunk Value)) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = s.takeFailure(r)
		}
		s.finish()
	}()
	if limits.Memory == 0 {
		limits.Memory = heap.MaxLimit
	}
	s.meter.Start(limits.Timeout, limits.Poll)
	linked := s.linked(script)
	if linked.setUp == nil {
		s.heap.Reset(script.constants, limits.Memory)
	} else {
		s.heap.Restore(linked.setUp, limits.Memory)
	}
	for _, addr := range s.globals.addrs {
		s.heap.Store(addr, Nil)
	}
	s.stackBase = script.constants.End()
	s.cleared = s.stackBase
	s.startStack()
	main := s.heap.MainClosure(linked.mainCode)
	s.heap.Store(s.frame.fp+core.FrameFunction, main)
	body(main)
	return nil
}

// SetUp returns what build returns, with the heap as build leaves it. It must be the first thing
// that a run does. Later runs of the script may start from a copy of that heap, and skip build.
func (s *State) SetUp(build func() Value) Value {
	linked := s.last
	if linked.setUp != nil {
		return linked.built
	}
	built := build()
	if len(s.handles)+len(s.locals)+len(s.pinned) == 0 { // Nothing of it is outside linear memory.
		linked.setUp, linked.built = s.heap.Snapshot(maxSetUpBytes-s.setUpBytes), built
		s.setUpBytes += linked.setUp.Size()
	}
	return built
}

// finish drops all that a run has left outside linear memory.
func (s *State) finish() {
	s.thread = nil
	if len(s.handles) > 0 {
		for i := range s.handles {
			s.freeHandle(i)
		}
		s.handles, s.freeHandles, s.transfer = emptied(s.handles), emptied(s.freeHandles), emptied(s.transfer)
	}
	s.locals, s.pinned = emptied(s.locals), nil
	if len(s.entries) > maxKeptItems {
		s.entries = nil
	}
}

func emptied[T any](list []T) []T {
	if cap(list) > maxKeptItems {
		return nil
	}
	clear(list)
	return list[:0]
}

// SetVariable gives the global Config.Variables[i] its value for this run. Until then it does not exist.
func (s *State) SetVariable(i int, v Value) { s.heap.Store(s.globals.addrs[i], v) }

// Charge accounts for about this many nanoseconds of work. It may sleep briefly, or stop the run.
func (s *State) Charge(fuel int) {
	if s.meter.Fuel -= fuel; s.meter.Fuel < 0 {
		s.checkMeter()
	}
}

// Unmeter lets the rest of the run end, whatever the time and Limits.Poll say.
func (s *State) Unmeter() { s.meter.Start(0, nil) }

// checkMeter stays out of line so that Charge can go in line.
//
//go:noinline
func (s *State) checkMeter() {
	if err := s.meter.Check(); err != nil {
		s.Stop(err)
	}
}

// refill gives WebAssembly code a slice of fuel; under stress so little that it reports at every chance.
func (s *State) refill() {
	if s.runtime.config.StressCollector {
		s.fuel.Set(0)
	} else {
		s.fuel.Set(wasm.FuelSlice)
	}
}
