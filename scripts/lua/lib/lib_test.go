package lib_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/scripts/lua/lib"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A machine runs scripts with all the libraries, on one worker.
type machine struct{ *lua.Runtime }

func newMachine(t testing.TB, stress bool) machine {
	runtime := must(lua.NewRuntime(lua.Config{Libraries: lib.All(), Workers: 1, StressCollector: stress}))
	t.Cleanup(func() { _ = runtime.Close() })
	return machine{runtime}
}

// compile puts the assertions of the prelude ahead of source, on its first line.
func (m machine) compile(source string) *lua.Script {
	prelude := strings.ReplaceAll(string(must(os.ReadFile("testdata/prelude.txt"))), "\n", " ")
	return must(m.Compile("user_script", []byte(prelude+source)))
}

// run passes args to the script as its "...".
func (m machine) run(script *lua.Script, limits lua.Limits, args ...[]byte) error {
	s := must(m.Acquire())
	defer s.Release()
	return s.Run(script, limits, func(chunk lua.Value) {
		values := make([]lua.Value, len(args))
		for i, arg := range args {
			values[i] = s.NewBytes(arg)
		}
		s.Call(chunk, values...)
	})
}

func TestScripts(t *testing.T) {
	for _, stress := range []bool{false, true} {
		m := newMachine(t, stress)
		for _, path := range must(filepath.Glob("testdata/*.lua")) {
			t.Run(fmt.Sprintf("%s/stress=%t", filepath.Base(path), stress), func(t *testing.T) {
				if err := m.run(m.compile(string(must(os.ReadFile(path)))), lua.Limits{}); err != nil {
					t.Error(err)
				}
			})
		}
	}
}

func TestSettingsLastOneRun(t *testing.T) {
	m := newMachine(t, false)
	script := m.compile(`
		is('[3.1415926535898]|{}', cjson.encode({math.pi}), cjson.encode(cjson.decode('[]')))
		cjson.encode_number_precision(2)
		cjson.decode_array_with_array_mt(true)
		is('[3.1]|{"a":[]}', cjson.encode({math.pi}), cjson.encode(cjson.decode('{"a":[]}')))`)
	for range 2 {
		if err := m.run(script, lua.Limits{}); err != nil {
			t.Fatal(err)
		}
	}
}

// Each script's last library call would take long, and must heed a kill that comes during it.
func TestLongCallsAreStopped(t *testing.T) {
	const tree = `local t = {} for i = 1, 15 do t = {t, t, t, t, t, t, t, t} end `
	const numbers = `local t = {} for i = 1, 1e6 do t[i] = i * 7919 % 1000003 end `
	const text = `local s = ('a'):rep(3e7) `
	errKilled := errors.New("killed")
	for _, c := range []struct{ setup, call string }{
		{``, `string.find(('a'):rep(40), ('a?'):rep(40) .. 'b')`},
		{text, `s:find(s:sub(1, 1e4) .. 'b', 1, true)`},
		{text, `s:match('.-.-b')`},
		{text, `s:gmatch('a*b')()`},
		{text, `s:gsub('', '')`},
		{text, `s:gsub('a', {})`},
		{text, `s:gsub('a', string.len)`},
		{text, `s:upper()`},
		{text, `s:reverse()`},
		{text, `s:rep(3)`},
		{text, `string.format('%q', s)`},
		{text, `cjson.encode(s)`},
		{text, `struct.size(s)`},
		{numbers, `table.sort(t)`},
		{numbers, `table.sort(t, rawequal)`},
		{numbers, `table.concat(t)`},
		{numbers, `table.foreach(t, function() end)`},
		{`local s, r, t = ('a'):rep(1e7), ('a'):rep(1e7 + 1), {} for i = 1, 1000 do t[i] = i % 2 == 0 and s or r end `, `table.sort(t)`},
		{tree, `cjson.encode(t)`},
		{tree, `cmsgpack.pack(t)`},
		{`local s = '[' .. ('1,'):rep(3e6) .. '1]' `, `cjson.decode(s)`},
		{`local s = '\221\0\48\0\0' .. ('\1'):rep(0x300000) `, `cmsgpack.unpack(s)`},
	} {
		armed := false
		arm := lua.Library{Functions: map[string]lua.Function{
			"arm":    func(*lua.State) int { armed = true; return 0 },
			"disarm": func(*lua.State) int { armed = false; return 0 },
		}}
		m := machine{must(lua.NewRuntime(lua.Config{Libraries: append(lib.All(), arm)}))}
		polls := 0
		err := m.run(m.compile(c.setup+"arm() pcall(function() "+c.call+" disarm() end)"), lua.Limits{Poll: func() error {
			if armed {
				if polls++; polls > 1 { // One poll could be owed to the setup.
					return errKilled
				}
			}
			return nil
		}})
		if !errors.Is(err, errKilled) {
			t.Errorf("%s: got %v", c.call, err)
		}
		_ = m.Close()
	}
}

func TestMemoryLimit(t *testing.T) {
	const setup = `local s, t = ('x'):rep(1e5), {} for i = 1, 15 do t = {t, t, t, t} end `
	m := newMachine(t, false)
	for _, call := range []string{
		`s:rep(1e4)`,
		`s:rep(2 ^ 62)`,
		`s:gsub('x', s)`,
		`s:gsub('.+', ('%0'):rep(1e4))`,
		`local part = s:sub(1, 1000) local function nest() return ((('a'):rep(99) .. 'b'):gsub('.', function(c) return c == 'a' and part or nest() end)) end nest()`,
		`local many = {} for i = 1, 1000 do many[i] = s end string.format(('%s'):rep(1000), unpack(many))`,
		`local many = {} for i = 1, 1000 do many[i] = s end struct.pack(('s'):rep(1000), unpack(many))`,
		`string.format('%q', ('\0'):rep(6e5))`,
		`table.concat({s:byte(1, 5000)}, s)`,
		`cjson.encode(t)`,
		`cjson.encode_sparse_array(false, 0) cjson.encode({[2e9] = 1})`,
		`cjson.decode('[' .. ('[],'):rep(2e5) .. '1]')`,
		`cmsgpack.pack(t)`,
		`cmsgpack.unpack('\221\255\255\255\255' .. ('\1'):rep(6e5))`,
	} {
		err := m.run(m.compile(setup+"pcall(function() "+call+" end)"), lua.Limits{Memory: 2 << 20, Timeout: time.Minute})
		if !errors.Is(err, lua.ErrMemory) {
			t.Errorf("%s: got %v", call, err)
		}
	}
}

func TestFailedCallsHoldNoMemory(t *testing.T) {
	m := newMachine(t, false)
	script := m.compile(`
		local s = ('x'):rep(1e5)
		for i = 1, 100 do
			fails('stop', string.gsub, 'ab', '.', function(c) return c == 'a' and s or error('stop') end)
		end`)
	if err := m.run(script, lua.Limits{Memory: 2 << 20}); err != nil {
		t.Error(err)
	}
}
