package lua

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/brinkcache/brink/scripts/lua/codegen"
	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/resolve"
	"github.com/brinkcache/brink/wasm"
)

// defaultWorkers is well above the number of cores, because a worker that waits
// for a lock must not keep other scripts from running. Workers are made on demand.
const defaultWorkers = 64

var errClosed = errors.New("the script runtime is closed")

// Config describes a Runtime.
type Config struct {
	// Libraries are added to the built-in ones: the base library, coroutine, math and table.insert.
	// The library named "string" is also the __index of strings. A function that has the name of
	// one of Lua's or LuaBitOp's must behave like it, as compiled code may do its work in line.
	Libraries []Library
	// Variables names the globals that each run sets with SetVariable, such as KEYS and ARGV.
	Variables []string
	// Names lists strings that State.Name returns at no cost, ready to be keys.
	Names []string
	// Tag, if set, is asked once about each string literal when it is compiled. State.Tag repeats
	// its answer at no cost. It must be safe for concurrent use.
	Tag func(literal []byte) uint16
	// Caught, if set, converts each error value that pcall is about to return.
	Caught func(s *State, err Value) Value
	// Workers bounds the runs in progress; 0 picks a default.
	Workers int
	// StressCollector collects at the first chance after every allocation. It is for tests.
	StressCollector bool
}

// A Runtime compiles scripts against one set of globals and runs them. It is safe for concurrent use.
type Runtime struct {
	config    Config
	globals   *globals
	wasm      *wasm.Runtime[*State]
	shared    func() (*wasm.Code, error) // compiled on first use, so that a node without scripts stays small
	fastPaths func(*resolve.Program) int
	releases  atomic.Uint64 // Of scripts.

	// spare passes one worker from run to run without the lock. It counts as busy.
	spare   atomic.Pointer[State]
	waiting atomic.Int32 // Calls of Acquire in progress, and of Close ever, for which nothing may stay in spare.

	mu       sync.Mutex
	returned sync.Cond
	idle     []*State
	busy     int
	closed   bool
}

// NewRuntime builds the globals.
func NewRuntime(config Config) (*Runtime, error) { return newRuntime(config, hostRoutines()) }

func newRuntime(config Config, routines []hostRoutine) (*Runtime, error) {
	if config.Workers == 0 {
		config.Workers = defaultWorkers
	}
	r := &Runtime{config: config, globals: newGlobals(config), fastPaths: codegen.FastPaths}
	r.returned.L = &r.mu
	var funcs []wasm.HostFunc[*State]
	for _, h := range routines {
		funcs = append(funcs, wasm.HostFunc[*State]{Name: h.Name, Signature: h.Signature, Call: h.call})
	}
	var err error
	if r.wasm, err = wasm.NewRuntime(funcs); err != nil {
		return nil, fmt.Errorf("start the script sandbox: %w", err)
	}
	r.shared = sync.OnceValues(func() (*wasm.Code, error) { return r.wasm.Compile(core.Build(&r.globals.Environment).Encode()) })
	return r, nil
}

// Close waits for every worker to be released, and frees the runtime.
func (r *Runtime) Close() error {
	r.waiting.Add(1)
	r.putSpare()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil
	}
	r.closed = true
	r.returned.Broadcast() // From now on only Close waits.
	for r.busy > 0 {
		r.returned.Wait()
	}
	r.idle = nil
	return r.wasm.Close()
}

// Acquire takes a worker from the pool, and waits if all are busy.
func (r *Runtime) Acquire() (*State, error) {
	r.waiting.Add(1)
	defer r.waiting.Add(-1)
	r.putSpare()
	r.mu.Lock()
	for r.busy == r.config.Workers && !r.closed {
		r.returned.Wait()
	}
	if r.closed {
		r.mu.Unlock()
		return nil, errClosed
	}
	r.busy++
	s := r.takeIdle()
	r.mu.Unlock()
	if s != nil {
		return s, nil
	}
	s, err := r.newState()
	if err != nil {
		r.put(nil)
		return nil, fmt.Errorf("start a script worker: %w", err)
	}
	return s, nil
}

// TryAcquire takes a worker that is ready, or returns nil. It neither waits for one nor makes one.
func (r *Runtime) TryAcquire() (s *State) {
	if s = r.spare.Swap(nil); s != nil {
		return s
	}
	r.mu.Lock()
	if s = r.takeIdle(); s != nil {
		r.busy++
	}
	r.mu.Unlock()
	return s
}

func (r *Runtime) takeIdle() (s *State) {
	if last := len(r.idle) - 1; last >= 0 && !r.closed {
		s, r.idle[last], r.idle = r.idle[last], nil, r.idle[:last]
	}
	return s
}

// Release returns the worker to the pool, or frees it if it has come to hold
// too much. No view of its strings may be read afterwards.
func (s *State) Release() {
	switch r := s.runtime; {
	case !s.worthKeeping():
		s.sandbox.Close()
		r.put(nil)
	case !r.spare.CompareAndSwap(nil, s):
		r.put(s)
	case r.waiting.Load() > 0:
		r.putSpare()
	}
}

func (r *Runtime) putSpare() {
	if s := r.spare.Swap(nil); s != nil {
		r.put(s)
	}
}

// put gives back a place in the pool, with the worker that had it if that is still there.
func (r *Runtime) put(s *State) {
	r.mu.Lock()
	if s != nil {
		r.idle = append(r.idle, s)
	}
	r.busy--
	r.mu.Unlock()
	r.returned.Signal()
}
