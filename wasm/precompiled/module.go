package precompiled

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/brinkcache/brink/wasm"
	"github.com/brinkcache/brink/wasm/internal/format"
)

// keptGrowth is how far past its snapshot an instance may have grown and still be
// used again. Its memory cannot shrink, and all of it is reset for each call.
const keptGrowth = 2 << 20

// Magic is how every WebAssembly binary starts.
const Magic = format.Magic

// A Runtime loads modules. It is safe for concurrent use.
type Runtime struct {
	wasm    *wasm.Runtime[*instance]
	imports map[string]signature

	mu     sync.Mutex // Keeps Close apart from the freeing of unused modules.
	closed bool
}

// NewRuntime returns a runtime with no modules.
func NewRuntime() (r *Runtime, err error) {
	funcs := slices.Concat(abiFunctions(), wasiFunctions())
	encode := func(types []wasm.Type) string {
		var encoded writer
		for _, t := range types {
			encoded.op(byte(t))
		}
		return string(encoded)
	}
	r = &Runtime{imports: map[string]signature{}}
	for _, f := range funcs {
		r.imports[f.Name] = signature{encode(f.Signature.Params), encode(f.Signature.Results)}
	}
	r.wasm, err = wasm.NewRuntime(funcs)
	return r, err
}

// Close frees every module. No call may be in progress.
func (r *Runtime) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	return r.wasm.Close()
}

// A Module is ready to be called, by any number of goroutines. It is freed once nothing refers to it.
type Module struct {
	// Name is the library's, as it declared it.
	Name      string
	Functions []Function

	initial snapshot
	pool    *pool
}

// A Function is an export that can be called.
type Function struct {
	Name string
	// Flags are as the module declared them.
	Flags string
}

// A pool makes a module's instances, and keeps one for each core.
type pool struct {
	runtime *wasm.Runtime[*instance]
	code    *wasm.Code
	globals []string
	idle    chan *instance
}

// Load checks, rewrites and compiles a binary module, and initialises it within limits.
func (r *Runtime) Load(binary []byte, limits Limits) (*Module, error) {
	metered, err := rewrite(binary, r.imports)
	if err != nil {
		return nil, err
	}
	if metered.pages > min(limits.Memory, maxMemory)/wasm.PageSize {
		return nil, ErrMemory
	}
	code, err := r.compile(metered.binary)
	if err != nil {
		return nil, fmt.Errorf("invalid: %.300s", firstLine(err.Error()))
	}
	m := &Module{pool: &pool{r.wasm, code, metered.globals, make(chan *instance, runtime.GOMAXPROCS(0))}}
	runtime.AddCleanup(m, r.free, m.pool)
	for _, name := range metered.functions {
		m.Functions = append(m.Functions, Function{Name: name})
	}
	if err := m.initialise(metered, limits); err != nil {
		return nil, fmt.Errorf("while it initialised: %w", err)
	}
	if m.Name == "" {
		return nil, errors.New("it did not declare its name by calling brink.library")
	}
	return m, nil
}

// compile turns a panic of the compiler into an error, since the code is a stranger's.
func (r *Runtime) compile(binary []byte) (code *wasm.Code, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the compiler failed: %v", cause)
		}
	}()
	return r.wasm.Compile(binary)
}

func (r *Runtime) free(p *pool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	for len(p.idle) > 0 {
		(<-p.idle).sandbox.Close()
	}
	p.code.Close()
}

func (m *Module) initialise(metered *rewritten, limits Limits) error {
	in, err := m.pool.newInstance()
	if err != nil {
		return err
	}
	in.start(limits)
	in.pages, in.loading = metered.pages, m
	for i := range metered.initializers {
		if err := in.enter(len(m.Functions) + i); err != nil {
			in.sandbox.Close()
			return err
		}
	}
	m.initial, in.loading = in.takeSnapshot(), nil
	m.release(in)
	return nil
}

// Call runs one of Functions from the module's initial state. Unless it fails, it
// ends by giving host the reply. Its error is a Trap, or the reason that it was stopped.
func (m *Module) Call(function int, keys, args [][]byte, limits Limits, host Host) error {
	in, err := m.acquire()
	if err != nil {
		return err
	}
	in.restore(&m.initial)
	in.start(limits)
	in.host = host
	in.inbox.addList(keys)
	in.inbox.addList(args)
	if err := in.enter(function); err != nil {
		in.sandbox.Close() // Its native stack may have grown large.
		return err
	}
	defer m.release(in)
	if in.outbox.size() == 0 {
		in.outbox.Add(Null, 0)
	} else if len(in.owed) > 0 {
		return Trap("an array in the reply lacks elements")
	}
	host.Reply(&in.outbox)
	return nil
}

func (m *Module) acquire() (*instance, error) {
	select {
	case in := <-m.pool.idle:
		return in, nil
	default:
		defer runtime.KeepAlive(m)
		return m.pool.newInstance()
	}
}

func (m *Module) release(in *instance) {
	defer runtime.KeepAlive(m)
	in.host = nil
	in.meter.Start(0, nil) // Neither may keep the module alive.
	if in.footprint() <= len(m.initial.memory)+keptGrowth {
		select {
		case m.pool.idle <- in:
			return
		default:
		}
	}
	in.sandbox.Close()
}
