package wasm

import (
	"context"
	"errors"
	"fmt"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/sys"
)

// The modules that guest code may import from. There is nothing else: no files, clock or network.
const (
	// HostModule holds the Runtime's host functions.
	HostModule = "host"
	// SharedModule is the first module of the Sandbox, which owns the memory.
	SharedModule = "shared"
)

// A HostFunc is a Go function that guest code can import. It is given the owner of the calling
// Sandbox, finds its parameters in stack and leaves its results there. It may panic to abort the guest.
type HostFunc[T any] struct {
	Name      string
	Signature Signature
	Call      func(owner T, stack []uint64)
}

// A Runtime compiles modules and makes sandboxes owned by a T. It is safe for concurrent use.
type Runtime[T any] struct {
	wazero   wazero.Runtime
	courtesy *Courtesy
}

// ownerContext carries the owner to host functions for the price of a type assertion.
type ownerContext[T any] struct {
	context.Context
	owner T
}

// Value answers the look-up that wazero makes on every call.
func (*ownerContext[T]) Value(any) any { return nil }

// An adapter is a HostFunc as wazero calls it.
type adapter[T any] struct{ call func(T, []uint64) }

func (a *adapter[T]) Call(ctx context.Context, stack []uint64) {
	a.call(ctx.(*ownerContext[T]).owner, stack)
}

// NewRuntime returns a runtime whose guests can call the given functions.
func NewRuntime[T any](funcs []HostFunc[T]) (*Runtime[T], error) {
	courtesy, err := NewCourtesy()
	if err != nil {
		return nil, err
	}
	ctx := context.Background()
	config := wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesTailCall)
	r := &Runtime[T]{wazero.NewRuntimeWithConfig(ctx, config), courtesy}
	host := r.wazero.NewHostModuleBuilder(HostModule)
	for _, f := range funcs {
		host.NewFunctionBuilder().
			WithGoFunction(&adapter[T]{f.Call}, valueTypes(f.Signature.Params), valueTypes(f.Signature.Results)).
			Export(f.Name)
	}
	if _, err := host.Instantiate(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func valueTypes(types []Type) []api.ValueType {
	list := make([]api.ValueType, len(types))
	for i, t := range types {
		list[i] = api.ValueType(t)
	}
	return list
}

// Close closes every sandbox, none of which may be in use, and frees all code.
func (r *Runtime[T]) Close() error {
	return errors.Join(r.wazero.Close(context.Background()), r.courtesy.Close())
}

// Code is a module compiled to machine code.
type Code struct{ compiled wazero.CompiledModule }

// Compile validates a binary module and compiles it.
func (r *Runtime[T]) Compile(binary []byte) (*Code, error) {
	compiled, err := r.wazero.CompileModule(context.Background(), binary)
	if err != nil {
		return nil, err
	}
	return &Code{compiled}, nil
}

// Close forbids new instances. The machine code is freed once the last sandbox that linked it is closed.
func (c *Code) Close() {
	_ = c.compiled.Close(context.Background()) // It only removes a map entry, and never fails.
}

// A Sandbox is one linear memory and the instances that share it. It is not safe for concurrent use.
type Sandbox[T any] struct {
	Instance
	runtime *Runtime[T]
	linked  []api.Module
}

// An Instance is a module in a sandbox.
type Instance struct {
	module api.Module
	ctx    context.Context
}

// NewSandbox instantiates the module that owns the memory.
func (r *Runtime[T]) NewSandbox(shared *Code, owner T) (*Sandbox[T], error) {
	memory, err := newMemory()
	if err != nil {
		return nil, fmt.Errorf("reserve linear memory: %w", err)
	}
	s := &Sandbox[T]{runtime: r}
	s.ctx = &ownerContext[T]{context.Background(), owner}
	s.Instance, err = s.instantiate(experimental.WithMemoryAllocator(context.Background(), memory), shared)
	return s, err
}

// Link instantiates code in the sandbox. The instance stays until the sandbox
// is closed, since a function table pins every module that imports it.
func (s *Sandbox[T]) Link(code *Code) (Instance, error) {
	ctx := experimental.WithImportResolver(context.Background(), func(name string) api.Module {
		if name == SharedModule {
			return s.module
		}
		return nil
	})
	return s.instantiate(ctx, code)
}

func (s *Sandbox[T]) instantiate(ctx context.Context, code *Code) (Instance, error) {
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions().WithRandSource(noRandomness{})
	module, err := s.runtime.wazero.InstantiateModule(ctx, code.compiled, config)
	if err != nil {
		return Instance{}, err
	}
	s.linked = append(s.linked, module)
	return Instance{module, s.ctx}, nil
}

// noRandomness spares each instance the seeding of a generator that only WASI would read.
type noRandomness struct{}

func (noRandomness) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

// Close frees the sandbox. No slice of its memory may be used afterwards.
func (s *Sandbox[T]) Close() {
	for _, module := range s.linked {
		_ = module.Close(s.ctx) // Only closing files can fail, and a sandbox has none.
	}
}

// Memory extends linear memory to at least size bytes and returns all of it, or nil if it
// cannot grow. Growing may move it, after which earlier slices keep the old contents.
func (s *Sandbox[T]) Memory(size int) []byte {
	memory := s.module.Memory()
	if missing := size - int(memory.Size()); missing > 0 {
		if _, ok := memory.Grow(uint32(pages(missing))); !ok {
			return nil
		}
	}
	bytes, _ := memory.Read(0, memory.Size())
	return bytes
}

// A Global is a mutable global of an instance.
type Global = api.MutableGlobal

// Global returns an exported mutable global.
func (in Instance) Global(name string) Global { return in.module.ExportedGlobal(name).(Global) }

// An Entry calls one exported function, on a native stack of its own that grows and never
// shrinks. It is not re-entrant: each call in progress needs its own.
type Entry struct {
	function api.Function
	ctx      context.Context
	// Stack holds the parameters before a call and the results after it.
	Stack [4]uint64
}

// Entry makes a new entry, which takes about 3 µs.
func (in Instance) Entry(name string) *Entry {
	return &Entry{function: in.module.ExportedFunction(name), ctx: in.ctx}
}

// Call runs the function. Its error is a trap, or wraps what a host function panicked with.
func (e *Entry) Call() error { return e.function.CallWithStack(e.ctx, e.Stack[:]) }

// ErrUnwind is the cheapest value for a host function to panic with: Call returns it as it is,
// without composing a stack trace.
var ErrUnwind error = sys.NewExitError(1)
