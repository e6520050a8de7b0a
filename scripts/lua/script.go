package lua

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/brinkcache/brink/scripts/lua/codegen"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/resolve"
	"github.com/brinkcache/brink/scripts/lua/syntax"
	"github.com/brinkcache/brink/wasm"
)

// MaxSource is the size of the largest script, which takes a few seconds to compile.
const MaxSource = 1 << 20

// A SyntaxError is a fault in a script's text. It reads "name:line: message".
type SyntaxError = syntax.Error

// A chunk is Lua source compiled as far as a WebAssembly module.
type chunk struct {
	name   string
	binary []byte
	sites  []codegen.Site
}

// A Script is compiled code. Any number of workers may run it at once.
type Script struct {
	chunk
	runtime   *Runtime
	constants *heap.Image

	mu       sync.RWMutex // Keeps code open while a worker links it.
	code     *wasm.Code
	released atomic.Bool
}

// target puts a chunk's string literals in a heap.
type target struct {
	*globals
	intern func(text string) Value
}

func (t target) String(text string) Value { return t.intern(text) }

// translate runs the compiler's stages. Intern gives each string literal its address.
func (r *Runtime) translate(name, source string, open bool, intern func(string) Value) (*codegen.Output, error) {
	if len(source) > MaxSource {
		return nil, fmt.Errorf("%s: script of %d bytes is over the limit of %d", name, len(source), MaxSource)
	}
	tree, err := syntax.Parse(name, source)
	if err != nil {
		return nil, err
	}
	program, err := resolve.Resolve(tree, r.globals, open)
	if err != nil {
		return nil, err
	}
	return codegen.Generate(program, target{r.globals, intern}, r.fastPaths(program))
}

func newChunk(name string, out *codegen.Output) chunk {
	return chunk{name, out.Module.Encode(), out.Sites}
}

// Compile compiles source to machine code, and holds no lock while it does. The
// name, such as "user_script", starts the position in error messages.
func (r *Runtime) Compile(name string, source []byte) (*Script, error) {
	constants := heap.NewBuilder(r.globals.Libraries)
	out, err := r.translate(name, string(source), false, func(text string) Value {
		return literal(&constants.Heap, r.config.Tag, text)
	})
	if err != nil {
		return nil, err
	}
	script := &Script{chunk: newChunk(name, out), runtime: r, constants: constants.Image()}
	if script.code, err = r.wasm.Compile(script.binary); err != nil {
		return nil, fmt.Errorf("compile %s to machine code: %w", name, err)
	}
	return script, nil
}

// Module returns the script as a WebAssembly binary, which the caller must not change.
func (script *Script) Module() []byte { return script.binary }

// Size returns roughly the memory that the script holds, machine code included.
func (c *chunk) Size() int {
	const fixed, perByte = 16 << 10, 12
	return fixed + perByte*len(c.binary)
}

// Release lets go of the script's machine code. Runs in progress finish, and a later one still works, slowly.
func (script *Script) Release() {
	script.mu.Lock()
	defer script.mu.Unlock()
	if !script.released.Swap(true) {
		script.code.Close()
		script.code = nil
		script.runtime.releases.Add(1)
	}
}
