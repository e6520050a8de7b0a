package lua

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// limiter has the shape of a rate limiter, over a library that does no work.
const limiter = `
local limit, window = tonumber(ARGV[1]), tonumber(ARGV[2])
local used = store.call('INCR', KEYS[1])
if used == 1 then store.call('PEXPIRE', KEYS[1], window) end
return {used <= limit and 1 or 0, math.max(0, limit - used), store.call('PTTL', KEYS[1])}`

// runner returns a function that does one whole run of source.
func runner(t testing.TB, source string, args ...string) func() {
	store := Library{Name: "store", Functions: map[string]Function{"call": func(s *State) int { return s.Return(Int(2)) }}}
	r := newTestRuntime(t, Config{Libraries: []Library{store}})
	script, err := r.Compile("user_script", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	keys, argv := [][]byte{[]byte("limit:user:1234")}, [][]byte{}
	for _, arg := range args {
		argv = append(argv, []byte(arg))
	}
	return func() {
		s, err := r.Acquire()
		if err != nil {
			t.Fatal(err)
		}
		err = s.Run(script, Limits{}, func(chunk Value) {
			s.SetVariable(0, s.NewStringArray(keys))
			s.SetVariable(1, s.NewStringArray(argv))
			s.Call(chunk)
		})
		s.Release()
		if err != nil {
			t.Fatal(err)
		}
	}
}

func BenchmarkRun(b *testing.B) {
	measure := func(name, source string) {
		b.Run(name, func(b *testing.B) {
			run := runner(b, source, "1000", "60000")
			for b.Loop() {
				run()
			}
		})
	}
	measure("empty", "return 1")
	measure("limiter", limiter)
	paths, _ := filepath.Glob("testdata/speed/*.lua")
	for _, path := range paths {
		measure(strings.TrimSuffix(filepath.Base(path), ".lua"), readFile(b, path))
	}
}

// BenchmarkFirstCall compiles and links dense code: the speed samples, repeated to each size.
func BenchmarkFirstCall(b *testing.B) {
	r := newTestRuntime(b, Config{})
	paths, _ := filepath.Glob("testdata/speed/*.lua")
	for _, size := range []int{1 << 10, 40 << 10, MaxSource - 1<<10} {
		var source strings.Builder
		for i := 0; source.Len() < size; i++ {
			fmt.Fprintf(&source, "if ARGV[2] then\n%s end\n", readFile(b, paths[i%len(paths)]))
		}
		b.Run(fmt.Sprint(source.Len(), "B"), func(b *testing.B) {
			for b.Loop() {
				if _, err := eval(r, source.String(), Limits{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
