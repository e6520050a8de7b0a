package lua

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"testing"
)

func mustCompile(t testing.TB, r *Runtime, source string) *Script {
	t.Helper()
	script, err := r.Compile("user_script", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return script
}

func TestComputationStaysInWebAssembly(t *testing.T) {
	calls := map[string]int{}
	routines := hostRoutines()
	for i, routine := range routines {
		routines[i].call = func(s *State, p []uint64) {
			calls[routine.Name]++
			routine.call(s, p)
		}
	}
	r, err := newRuntime(Config{Variables: []string{"KEYS", "ARGV"}}, routines)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if got, err := eval(r, readFile(t, "testdata/speed/primes.lua"), Limits{}, []byte("10000")); got != "8119" {
		t.Fatalf("got %q, %v", got, err)
	}
	// Some 38,000 turns of loops and 1,200 calls; even tonumber and math.floor need no host.
	others := maps.Clone(calls)
	for name, most := range map[string]int{"tick": 40, "grow_table": 16, "alloc": 4} {
		if delete(others, name); calls[name] > most {
			t.Errorf("%d calls of %s, want at most %d", calls[name], name, most)
		}
	}
	if len(others) > 0 || calls["tick"] == 0 {
		t.Errorf("host calls: %v", calls)
	}
}

func TestRunDoesNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(100, runner(t, limiter, "100", "60000")); n != 0 {
		t.Errorf("%v allocations a run", n)
	}
}

func TestUncaughtError(t *testing.T) {
	r := newTestRuntime(t, Config{})
	s, _ := r.Acquire()
	defer s.Release()
	script := mustCompile(t, r, "local function f()\n error({code = 7})\nend\nf()")
	e, ok := errors.AsType[*Error](s.Run(script, Limits{}, func(chunk Value) { s.Call(chunk) }))
	if !ok || e.Chunk != "user_script" || e.Line != 2 || s.GetField(e.Value, "code") != Int(7) {
		t.Errorf("got %+v", e)
	}
}

func TestLibraryAPI(t *testing.T) {
	type counter struct{ n int }
	functions := map[string]Function{
		"tag":   func(s *State) int { return s.Return(Int(int(s.Tag(s.Arg(1))))) },
		"count": func(s *State) int { Local[counter](s).n++; return s.Return(Int(Local[counter](s).n)) },
		"box": func(s *State) int {
			return s.Return(s.NewClosure(func(s *State) int { return s.Return(s.Upvalue(1)) }, s.Arg(1)))
		},
		"try": func(s *State) int {
			return s.Return(s.Try(func() { s.SetIndex(s.Arg(1), Int(1), s.Index(s.Arg(1), Int(2))) }).Value)
		},
		"crash": func(*State) int { panic("a bug") },
	}
	r := newTestRuntime(t, Config{
		Workers: 1, StressCollector: true,
		Libraries: []Library{{Name: "lib", Functions: functions, Values: map[string]Value{"null": LightUserdata(0)}}},
		Tag:       func(literal []byte) uint16 { return uint16(len(literal)) },
		Caught:    func(s *State, err Value) Value { return s.NewStringArray([][]byte{s.Bytes(err)}) },
	})
	for _, c := range [][2]string{
		{"return lib.tag('GET') .. lib.tag('type') .. lib.tag('G' .. #ARGV) .. lib.tag(1)", "3400"},
		{"return lib.count() + lib.count()", "3"},
		{"return lib.count()", "1"},
		{"local f = lib.box({'kept'}) for i = 1, 9 do lib.box({i}) end return f()[1]", "kept"},
		{"return lib.try(5)", "attempt to index a number value"},
		{"return lib.try(setmetatable({}, {__index = {0, 'v'}, __newindex = function(_, k, v) error(k .. v, 0) end}))", "1v"},
		{"return type(lib.null) .. tostring(lib.null == ({lib.null})[1])", "userdatatrue"},
		{"return select(2, pcall(error, 'e', 0))[1]", "e"},
		{"math.randomseed(1) return math.random(1000000)", "41631"}, // From srand48(1).
	} {
		if got, err := eval(r, c[0], Limits{}); got != c[1] {
			t.Errorf("%s: got %q, %v; want %q", c[0], got, err, c[1])
		}
	}
	if _, err := eval(r, "pcall(lib.crash)", Limits{}); err == nil || r.TryAcquire() != nil {
		t.Fatalf("a panic gave %v, or left its worker in the pool", err)
	}
}

func TestWorkersAreSharedSafely(t *testing.T) {
	r := newTestRuntime(t, Config{Workers: 2})
	var scripts []*Script
	for i := range 3 {
		scripts = append(scripts, mustCompile(t, r, fmt.Sprintf(
			"local t = {own%d = 0} for i = 1, 50 do t[ARGV[1] .. i] = i end return ARGV[1] .. t[ARGV[1] .. 7] + t['own' .. %[1]d] + %[1]d", i)))
	}
	var group sync.WaitGroup
	for client := range 8 {
		group.Go(func() {
			for i := range 200 {
				arg := fmt.Sprint("client", client, "run", i)
				if got, err := run(r, scripts[i%3], Limits{}, []byte(arg)); got != fmt.Sprint(arg, 7+i%3) {
					t.Errorf("%s: got %q, %v", arg, got, err)
				}
			}
		})
	}
	scripts[0].Release() // Runs of it must still work.
	group.Wait()
	r.putSpare()
	if len(r.idle) > 2 || r.busy != 0 {
		t.Errorf("%d idle and %d busy workers", len(r.idle), r.busy)
	}
}

func TestWorkersLetGoOfWhatTheyNoLongerNeed(t *testing.T) {
	r := newTestRuntime(t, Config{Workers: 1})
	for i := range 300 {
		if got, err := eval(r, fmt.Sprint("return ", i), Limits{}); got != fmt.Sprint(i) {
			t.Fatalf("got %q, %v", got, err)
		}
	}
	if r.putSpare(); len(r.idle) == 1 && len(r.idle[0].instances) > 150 {
		t.Errorf("the worker pins %d released scripts", len(r.idle[0].instances))
	}
	if _, err := eval(r, "local s = 'x' for i = 1, 24 do s = s .. s end", Limits{}); err != nil || r.TryAcquire() != nil {
		t.Fatalf("a large run gave %v, or left its worker in the pool", err)
	}
}

func TestCloseWaitsForRuns(t *testing.T) {
	r := newTestRuntime(t, Config{})
	script := mustCompile(t, r, "for i = 1, 1e6 do end return 'finished'")
	s, _ := r.Acquire()
	var closing sync.WaitGroup
	closing.Go(func() { r.Close() })
	err := s.Run(script, Limits{}, func(chunk Value) {
		if got := string(s.Bytes(s.Call(chunk))); got != "finished" {
			t.Errorf("got %q", got)
		}
	})
	s.Release()
	closing.Wait()
	if _, late := r.Acquire(); err != nil || !errors.Is(late, errClosed) {
		t.Errorf("the run gave %v, and a later Acquire %v", err, late)
	}
}
