// Package guesttest builds WebAssembly modules, and loads them into an engine for tests.
package guesttest

import (
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/scripts"
)

// Build runs a compiler with "-o FILE" added, and returns what it wrote.
func Build(t testing.TB, compiler *exec.Cmd) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "module.wasm")
	compiler.Args = append(compiler.Args, "-o", path)
	if output, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", compiler, err, output)
	}
	module, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return module
}

// BuildGo builds the Go package in a directory.
func BuildGo(t testing.TB, dir string) []byte {
	t.Helper()
	compiler := exec.Command("go", "build", "-buildmode=c-shared", "-buildvcs=false")
	compiler.Dir, compiler.Env = dir, append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	return Build(t, compiler)
}

// NewHarness returns a harness that has scripting.
func NewHarness(t testing.TB, timeout time.Duration) *enginetest.Harness {
	return enginetest.NewWith(t, func(e *engine.Engine) {
		service, err := scripts.New(e, scripts.Limits{Timeout: timeout, Memory: 32 << 20}, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = service.Close() })
	})
}

// Load returns a harness in which a module is loaded.
func Load(t testing.TB, module []byte, timeout time.Duration) *enginetest.Harness {
	t.Helper()
	h := NewHarness(t, timeout)
	if reply := h.Run([][]byte{[]byte("function"), []byte("load"), module}); reply.Kind == '-' {
		t.Fatal(reply)
	}
	return h
}
