package lua

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/brinkcache/brink/scripts/lua/resolve"
)

// prelude starts the first line of each file in testdata/language. list shows its arguments as
// text, and fails expects f, written on the same line, to fail there with a message.
const prelude = `` +
	`local function eq(got, want) if got ~= want then error("got " .. tostring(got) .. ", want " .. tostring(want), 2) end end ` +
	`local function list(...) local s = "" for i = 1, select("#", ...) do s = s .. (i > 1 and " " or "") .. tostring((select(i, ...))) end return s end ` +
	`local function fails(f, message) local _, here = pcall(error, "", 3) local ok, got = pcall(f) ` +
	`if ok or got ~= here .. message then error("got " .. tostring(got) .. ", want " .. here .. message, 2) end end `

func languageFiles(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("testdata/language/*.lua")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no test files: %v", err)
	}
	files := map[string]string{}
	for _, path := range paths {
		files[filepath.Base(path)] = prelude + readFile(t, path)
	}
	return files
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(source)
}

// TestLanguage runs each file with every operation inline, with none, and with the collector forced.
func TestLanguage(t *testing.T) {
	for _, mode := range []struct {
		name      string
		fastPaths int
		stress    bool
		prefix    string
	}{
		{name: "inline", fastPaths: math.MaxInt32},
		{name: "calls"},
		{name: "stress", stress: true},
		{name: "inline stress with metatables", fastPaths: math.MaxInt32, stress: true, prefix: "local _ = setmetatable "},
	} {
		t.Run(mode.name, func(t *testing.T) {
			t.Parallel()
			r := newTestRuntime(t, Config{StressCollector: mode.stress})
			r.fastPaths = func(*resolve.Program) int { return mode.fastPaths }
			for name, source := range languageFiles(t) {
				if got, err := eval(r, mode.prefix+source+"\nreturn 'done'", Limits{}); got != "done" {
					t.Errorf("%s: %v", name, err)
				}
			}
		})
	}
}

func newTestRuntime(t testing.TB, config Config) *Runtime {
	t.Helper()
	config.Variables = []string{"KEYS", "ARGV"}
	r, err := NewRuntime(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

// eval compiles and runs source, and returns tostring of its result.
func eval(r *Runtime, source string, limits Limits, args ...[]byte) (string, error) {
	script, err := r.Compile("user_script", []byte(source))
	if err != nil {
		return "", err
	}
	defer script.Release()
	return run(r, script, limits, args...)
}

func run(r *Runtime, script *Script, limits Limits, args ...[]byte) (result string, err error) {
	s, err := r.Acquire()
	if err != nil {
		return "", err
	}
	defer s.Release()
	err = s.Run(script, limits, func(chunk Value) {
		s.SetVariable(1, s.NewStringArray(args))
		result = string(s.Bytes(s.describe(s.Call(chunk))))
	})
	return result, err
}
