//go:build interop

package lua

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/brinkcache/brink/scripts/lua/core"
)

// The language tests state what Lua 5.1 does, so it must pass them too.
func TestLanguageFilesPassUnderLua(t *testing.T) {
	for name, source := range languageFiles(t) {
		cmd := exec.Command("lua5.1", "-e", `assert(loadstring(io.read("*a"), "=user_script"))()`)
		cmd.Stdin = strings.NewReader(source)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", name, err, out)
		}
	}
}

func TestModulesAreValid(t *testing.T) {
	r := newTestRuntime(t, Config{})
	modules := map[string][]byte{"shared": core.Build(&r.globals.Environment).Encode()}
	for name, source := range languageFiles(t) {
		script, err := r.Compile(name, []byte(source))
		if err != nil {
			t.Fatal(err)
		}
		modules[name] = script.Module()
	}
	for name, module := range modules {
		cmd := exec.Command("wasm-validate", "--enable-tail-call", "-")
		cmd.Stdin = bytes.NewReader(module)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", name, err, out)
		}
	}
}
