package lua

import (
	"errors"
	"fmt"
	"time"

	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

// This file fixes the signatures of the entry points ahead of the code generator.

const (
	maxKeptBuffer = 64 << 10
	maxHostSlots  = 8000
)

// The reasons for which a run is stopped. pcall cannot catch them.
var (
	ErrTimeout = wasm.ErrTimeout
	ErrMemory  = heap.ErrMemory
)

var errNoCompiler = errors.New("the code generator is not linked in")

// Config describes a Runtime.
type Config struct {
	// Libraries are added to the built-in ones: the base library, coroutine, math and table.insert.
	// The library named "string" is also the __index of strings.
	Libraries []Library
	// Variables names the globals that each run sets with SetVariable, such as KEYS and ARGV.
	Variables []string
	// Tag, if set, is asked once about each string literal when it is compiled. State.Tag repeats
	// its answer at no cost. It must be safe for concurrent use.
	Tag func(literal []byte) uint16
	// Workers bounds the runs in progress; 0 picks a default.
	Workers int
	// StressCollector collects at the first chance after every allocation. It is for tests.
	StressCollector bool
}

// Limits bounds one run. A zero field is no limit, except that memory never passes 512 MiB.
type Limits struct {
	Timeout time.Duration
	Memory  int
	// Poll is called about every 0.5 ms, so never by a short run. An error from it stops the run.
	Poll func() error
}

// An Error is a Lua error that nothing caught.
type Error struct {
	Value   Value  // What was raised. It can be read until the State runs again or is released.
	Message string // Value as text if it is a string or a number, else empty.
	Chunk   string // Where the innermost Lua function was.
	Line    int
}

func (e *Error) Error() string { return e.Message }

// A Runtime compiles scripts against one set of globals and runs them. It is safe for concurrent use.
type Runtime struct{}

// A Script is compiled code. Any number of workers may run it at once.
type Script struct{}

// NewRuntime builds the globals.
func NewRuntime(Config) (*Runtime, error) { return &Runtime{}, nil }

// Close frees the runtime. No run may be in progress.
func (*Runtime) Close() error { return nil }

// Compile compiles source. The name, such as "user_script", starts the position in error messages.
// A syntax error reads "name:line: message".
func (*Runtime) Compile(name string, source []byte) (*Script, error) { return nil, errNoCompiler }

// Release lets go of the script's machine code. Runs in progress finish, and a later one still works, slowly.
func (*Script) Release() {}

// Acquire takes a worker from the pool, and waits if all are busy.
func (*Runtime) Acquire() (*State, error) { return nil, errNoCompiler }

type thread struct{}

// A State is a worker: a Lua heap and stack, used by one goroutine at a time.
type State struct {
	// Host is for the embedder. It stays with the worker from run to run.
	Host any

	heap  heap.Heap
	meter wasm.Meter
	frame struct {
		base uint32
		args int
	}
	top, stackLimit uint32
	buffer          []byte
	functions       []Function
	handles         []handle
	freeHandles     []int
	locals, scratch []any
}

// Release returns the worker to the pool.
func (*State) Release() {}

// Run starts from a clean heap and calls body with the script's main function. Body sets the
// variables, calls the function and reads the result. Run returns nil, an *Error, or the
// reason for a stop: ErrTimeout, ErrMemory, or an error from Limits.Poll or Stop.
func (*State) Run(script *Script, limits Limits, body func(chunk Value)) error { return errNoCompiler }

// SetVariable gives the global Config.Variables[i] its value for this run. Until then it does not exist.
func (*State) SetVariable(i int, v Value) { panic(errNoCompiler) }

// Call calls fn and returns its first result, or Nil. An error in fn passes through the caller.
func (*State) Call(fn Value, args ...Value) Value { panic(errNoCompiler) }

// Try runs body and returns the Lua error that it raised, if any. A stop passes through.
func (*State) Try(body func()) *Error { panic(errNoCompiler) }

// Index returns v[key], with metamethods.
func (*State) Index(v, key Value) Value { panic(errNoCompiler) }

// SetIndex does v[key] = value, with metamethods.
func (*State) SetIndex(v, key, value Value) { panic(errNoCompiler) }

// Less returns a < b, with metamethods.
func (*State) Less(a, b Value) bool { panic(errNoCompiler) }

// Where returns the position of the function at the given level: 1 is the caller of the
// running Function. The line is 0 if that is not Lua code.
func (*State) Where(level int) (chunk string, line int) { panic(errNoCompiler) }

// Raise raises v as a Lua error.
func (*State) Raise(v Value) { panic(&Error{Value: v}) }

// Errorf raises a message that starts with the position of the caller.
func (s *State) Errorf(format string, args ...any) {
	s.Raise(s.NewString(fmt.Sprintf(format, args...)))
}

// ArgError raises "bad argument #i to 'f' (message)".
func (s *State) ArgError(i int, message string) { s.Errorf("bad argument #%d (%s)", i, message) }

// Stop ends the run with err, which pcall cannot catch.
func (*State) Stop(err error) { panic(err) }

// Charge accounts for about this many nanoseconds of work. It may sleep briefly, or stop the run.
func (s *State) Charge(fuel int) {
	if s.meter.Burn(fuel) {
		if err := s.meter.Check(); err != nil {
			s.Stop(err)
		}
	}
}

func (s *State) operationError(message string) { s.Errorf("%s", message) }

func (s *State) growStack(uint32) { s.operationError("stack overflow") }
