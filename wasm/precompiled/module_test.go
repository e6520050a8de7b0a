package precompiled

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brinkcache/brink/wasm"
	"github.com/brinkcache/brink/wasm/internal/format"
)

// The index spaces of a sample.
const (
	callLibrary, callReply, callNext, callWord, callCommand = 0, 1, 2, 3, 4
	callInitializer, callSelf                               = 5, 6

	typeNothing, typeTwoInts, typeReply, typeInt = 0, 1, 2, 3

	opI32Load, opI32Store, opI32Div, opExtend = 0x28, 0x36, 0x6D, 0xAD
)

// A sample is a module by its sections. It is named "lib", and has a page of memory, a
// global that its initializer sets to 7, a table that holds f, and f with one local.
type sample map[byte][]byte

func list(items ...[]byte) []byte {
	return *new(writer).uint(len(items)).op(slices.Concat(items...)...)
}
func sized(parts ...[]byte) []byte { return *new(writer).sized(slices.Concat(parts...)) }
func code(ops ...byte) []byte      { return ops }
func i32(n int) []byte             { return *new(writer).constant(n) }

func importOf(module, name string, typeIndex byte) []byte {
	return slices.Concat(sized([]byte(module)), sized([]byte(name)), code(format.KindFunc, typeIndex))
}

func exportOf(name string, index byte) []byte {
	return append(sized([]byte(name)), format.KindFunc, index)
}

func newSample(f ...[]byte) sample {
	return sample{
		format.SectionType: list(code(format.TypeFunc, 0, 0), code(format.TypeFunc, 2, format.TypeI32, format.TypeI32, 0),
			code(format.TypeFunc, 3, format.TypeI32, format.TypeI64, format.TypeI32, 0), code(format.TypeFunc, 0, 1, format.TypeI32)),
		format.SectionImport: list(importOf("brink", "library", typeTwoInts), importOf("brink", "reply", typeReply), importOf("brink", "next", typeInt),
			importOf("brink", "word", typeTwoInts), importOf("brink", "call", typeNothing)),
		format.SectionFunction: list(code(typeNothing), code(typeNothing)),
		format.SectionTable:    list(code(format.TypeFuncRef, 0, 1)),
		format.SectionMemory:   list(code(0, 1)),
		format.SectionGlobal:   list(code(format.TypeI32, 1, format.OpI32Const, 0, format.OpEnd)),
		format.SectionExport:   list(exportOf("_initialize", callInitializer), exportOf("f", callSelf)),
		format.SectionElement:  list(code(0, format.OpI32Const, 0, format.OpEnd, 1, callSelf)),
		format.SectionCode: list(
			sized(code(0), i32(0), i32(3), code(format.OpCall, callLibrary), i32(7), code(format.OpGlobalSet, 0, format.OpEnd)),
			sized(code(1, 1, format.TypeI32), slices.Concat(f...), code(format.OpEnd))),
		format.SectionData: list(append(code(0, format.OpI32Const, 0, format.OpEnd, 3), "lib"...)),
	}
}

func (s sample) with(id byte, contents []byte) sample {
	s[id] = contents
	return s
}

func (s sample) encode() []byte {
	out := writer(format.Header)
	for _, id := range []byte(format.SectionOrder) {
		if s[id] != nil {
			out.op(id).sized(s[id])
		}
	}
	return out
}

// reply adds a value whose number is an i32.
func reply(kind Kind, number ...[]byte) []byte {
	return slices.Concat(i32(int(kind)), slices.Concat(number...), code(opExtend), i32(0), code(format.OpCall, callReply))
}

func forever(body ...[]byte) []byte {
	return slices.Concat(code(format.OpLoop, format.TypeEmpty), slices.Concat(body...), code(format.OpBr, 0, format.OpEnd))
}

// A recorder keeps a call's result, as "kind:number" for each value.
type recorder struct{ values []string }

func (*recorder) Command(_ [][]byte, reply *Values) (fuel, overhead int) {
	reply.Add(Null, 0)
	return 0, 0
}

func (r *recorder) Reply(result *Values) {
	for v, ok := result.Next(); ok; v, ok = result.Next() {
		r.values = append(r.values, fmt.Sprintf("%d:%d%s", v.Kind, v.Number, v.Text))
	}
}

var roomy = Limits{Timeout: time.Minute, Memory: 8 << 20}

func newTestRuntime(t testing.TB) *Runtime {
	r, err := NewRuntime()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

func mustLoad(t testing.TB, r *Runtime, s sample) *Module {
	t.Helper()
	m, err := r.Load(s.encode(), roomy)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func call(m *Module, limits Limits) (string, error) {
	var r recorder
	err := m.Call(0, nil, nil, limits, &r)
	return strings.Join(r.values, " "), err
}

func TestEachCallStartsFromTheInitialState(t *testing.T) {
	load, store := code(opI32Load, 0, 0), code(opI32Store, 0, 0)
	for _, pages := range []int{1, 100} { // The instance is kept, or is not.
		m := mustLoad(t, newTestRuntime(t), newSample(
			reply(Array, i32(5)),
			reply(Integer, code(format.OpGlobalGet, 0)), i32(8), code(format.OpGlobalSet, 0),
			reply(String, i32(3)), i32(0), i32(9), store,
			reply(Integer, i32(pages), code(format.OpMemoryGrow, 0)),
			reply(Integer, code(format.OpMemorySize, 0)),
			reply(Integer, i32(wasm.PageSize), load), i32(wasm.PageSize), i32(9), store))
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() {
				for range 20 {
					if got, err := call(m, roomy); err != nil || got != fmt.Sprintf("5:5 1:7 2:3lib 1:1 1:%d 1:0", pages+1) {
						t.Errorf("got %s, %v", got, err)
					}
				}
			})
		}
		callers.Wait()
	}
}

func endlessSamples() map[string]sample {
	// Calls itself twice until the global reaches 60, with no loop.
	step := func(opcode byte) []byte {
		return code(format.OpGlobalGet, 0, format.OpI32Const, 1, opcode, format.OpGlobalSet, 0)
	}
	tree := slices.Concat(code(format.OpGlobalGet, 0, format.OpI32Const, 60, format.OpI32Eq, format.OpBrIf, 0), step(format.OpI32Add),
		code(format.OpCall, callSelf, format.OpCall, callSelf), step(format.OpI32Sub))
	return map[string]sample{
		"loop":               newSample(forever()),
		"branch table":       newSample(code(format.OpLoop, format.TypeEmpty, format.OpI32Const, 0, format.OpBrTable, 1, 0, 0, format.OpEnd)),
		"tail call":          newSample(code(format.OpReturnCall, callSelf)),
		"indirect tail call": newSample(i32(0), code(format.OpReturnCallIndirect, typeNothing, 0)),
		"tree of calls":      newSample(tree),
		"commands":           newSample(forever(code(format.OpCall, callCommand))),
	}
}

func TestEndlessCodeIsStopped(t *testing.T) {
	r, killed := newTestRuntime(t), errors.New("killed")
	for name, s := range endlessSamples() {
		m := mustLoad(t, r, s)
		if _, err := call(m, Limits{Timeout: 5 * time.Millisecond, Memory: roomy.Memory}); !errors.Is(err, wasm.ErrTimeout) {
			t.Errorf("%s: %v", name, err)
		}
		if _, err := call(m, Limits{Memory: roomy.Memory, Poll: func() error { return killed }}); !errors.Is(err, killed) {
			t.Errorf("%s: %v", name, err)
		}
	}
	endlessStart := newSample(forever()).with(format.SectionStart, code(callSelf)).encode()
	if _, err := r.Load(endlessStart, Limits{Timeout: 5 * time.Millisecond, Memory: roomy.Memory}); !errors.Is(err, wasm.ErrTimeout) {
		t.Errorf("loading: %v", err)
	}
}

// Without a charge for its size, code this short would end before the host first looked at the clock.
func TestBulkOperationsAreCharged(t *testing.T) {
	r := newTestRuntime(t)
	for _, operation := range [][]byte{{format.OpMisc, format.MiscMemoryFill, 0}, {format.OpMisc, format.MiscMemoryCopy, 0, 0}} {
		once := slices.Concat(i32(0), i32(1), i32(1<<20), operation)
		m := mustLoad(t, r, newSample(bytes.Repeat(once, 20)).with(format.SectionMemory, list(code(0, 17))))
		if _, err := call(m, Limits{Timeout: time.Nanosecond, Memory: roomy.Memory}); !errors.Is(err, wasm.ErrTimeout) {
			t.Errorf("%x: %v", operation, err)
		}
	}
}

// A flood answers a command with a gigabyte, and notes how much of that is kept.
type flood struct {
	recorder
	kept int
}

func (f *flood) Command(_ [][]byte, reply *Values) (fuel, overhead int) {
	text := make([]byte, 1<<20)
	for ; f.kept <= 4*roomy.Memory && reply.size() < 1<<30; f.kept = reply.capacity() {
		AddText(reply, String, text)
	}
	return 0, 0
}

func TestCommandsReplyIsNotKeptPastTheLimit(t *testing.T) {
	var host flood
	err := mustLoad(t, newTestRuntime(t), newSample(code(format.OpCall, callCommand))).Call(0, nil, nil, roomy, &host)
	if !errors.Is(err, ErrMemory) || host.kept > 2*roomy.Memory {
		t.Errorf("got %v, with %d bytes kept", err, host.kept)
	}
}

func TestFaults(t *testing.T) {
	r := newTestRuntime(t)
	for _, c := range []struct {
		want string
		f    [][]byte
	}{
		{"unreachable", [][]byte{code(format.OpUnreachable)}},
		{"integer divide by zero", [][]byte{i32(1), i32(0), code(opI32Div, format.OpDrop)}},
		{"stack overflow", [][]byte{code(format.OpCall, callSelf)}},
		{"stack overflow", [][]byte{i32(0), code(format.OpCallIndirect, typeNothing, 0)}},
		{"out of bounds memory access", [][]byte{reply(String, i32(wasm.PageSize+1))}},
		{"out of bounds memory access", [][]byte{code(format.OpI32Const, 0x7F, format.OpI32Const, 0x7F, format.OpCall, callWord)}},
		{"there is no kind of value 9", [][]byte{reply(9, i32(0))}},
		{"the reply is already complete", [][]byte{reply(Array, i32(0)), reply(Null, i32(0))}},
		{"an array in the reply lacks elements", [][]byte{reply(Array, i32(2)), reply(Null, i32(0))}},
		{"the reply is nested more than 1000 deep", [][]byte{forever(reply(Array, i32(1)))}},
		{"there is no value left to read", [][]byte{forever(code(format.OpCall, callNext, format.OpDrop))}},
		{"a library and its flags can be declared only while it initialises", [][]byte{code(format.OpCall, callInitializer)}},
		{ErrMemory.Error(), [][]byte{forever(i32(1), code(format.OpMemoryGrow, 0, format.OpDrop))}},
		{ErrMemory.Error(), [][]byte{code(format.OpI32Const, 0x7F, format.OpMemoryGrow, 0, format.OpDrop)}},
		{ErrMemory.Error(), [][]byte{forever(i32(0), i32(0), code(format.OpCall, callWord))}},
		{ErrMemory.Error(), [][]byte{reply(Array, i32(1<<30)), forever(reply(String, i32(1000)))}},
	} {
		got, err := call(mustLoad(t, r, newSample(c.f...)), roomy)
		if _, trapped := errors.AsType[Trap](err); got != "" || err == nil || err.Error() != c.want || trapped == errors.Is(err, ErrMemory) {
			t.Errorf("got %q, %v; want %s", got, err, c.want)
		}
	}
}

func TestDepthIsGivenBack(t *testing.T) {
	// f calls itself to a depth of 20,000, a hundred times over.
	const depth = 20_000
	m := mustLoad(t, newTestRuntime(t), newSample(
		code(format.OpGlobalGet, 0), i32(depth), code(format.OpI32Eq, format.OpIf, format.TypeEmpty, format.OpReturn, format.OpEnd),
		code(format.OpGlobalGet, 0, format.OpI32Const, 7, format.OpI32Eq, format.OpIf, format.TypeEmpty, format.OpLoop, format.TypeEmpty),
		code(format.OpI32Const, 8, format.OpGlobalSet, 0, format.OpCall, callSelf, format.OpLocalGet, 0, format.OpI32Const, 1, format.OpI32Add, format.OpLocalTee, 0),
		i32(100), code(format.OpI32Lt, format.OpBrIf, 0, format.OpEnd), reply(Integer, code(format.OpLocalGet, 0)), code(format.OpReturn, format.OpEnd),
		code(format.OpGlobalGet, 0, format.OpI32Const, 1, format.OpI32Add, format.OpGlobalSet, 0, format.OpCall, callSelf)))
	if got, err := call(m, roomy); got != "1:100" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestADeclaredMaximumIsKept(t *testing.T) {
	m := mustLoad(t, newTestRuntime(t), newSample(reply(Integer, i32(2), code(format.OpMemoryGrow, 0))).with(format.SectionMemory, list(code(1, 1, 2))))
	if got, err := call(m, roomy); got != "1:4294967295" {
		t.Errorf("got %s, %v", got, err)
	}
}

func refusedSamples() map[string]sample {
	huge := code(0xFF, 0xFF, 0xFF, 0xFF, 0x07)
	bodies := func(locals []byte, body []byte) []byte {
		return list(sized(code(0, format.OpEnd)), sized(locals, body, code(format.OpEnd)))
	}
	return map[string]sample{
		"there is no global 1":            newSample(i32(1<<30), code(format.OpGlobalSet, 1)),
		"there is no local 1":             newSample(i32(1<<30), code(format.OpLocalSet, 1)),
		"there is no function 7":          newSample(i32(0), code(format.OpCall, 7)),
		"1 bytes are left over":           newSample(code(format.OpEnd)),
		"it ends too soon":                newSample(code(format.OpBlock, format.TypeEmpty)),
		"invalid: ":                       newSample(code(format.OpI32Add)),
		"instruction 0xfe at byte":        newSample(code(0xFE, 0)),
		"changes a table":                 newSample(code(format.OpTableSet, 0)),
		"branches in a function are over": newSample(bytes.Repeat(code(format.OpBlock, format.TypeEmpty, format.OpEnd), maxBranches)),
		"65 nested loops are over":        newSample(bytes.Repeat(code(format.OpLoop, format.TypeEmpty), 65)),
		"squared for each function": newSample().with(format.SectionFunction, list(slices.Repeat([][]byte{{typeNothing}}, 3)...)).
			with(format.SectionCode, list(slices.Repeat([][]byte{sized(code(0), bytes.Repeat(code(format.OpBr, 0), maxBranches-1), code(format.OpEnd))}, 3)...)),
		"locals are over the limit":   newSample().with(format.SectionCode, bodies(list(append(huge, format.TypeI32)), nil)),
		"locals times branches":       newSample().with(format.SectionCode, bodies(list(code(0x80, 0x7F, format.TypeI32)), bytes.Repeat(code(format.OpBr, 0), 200))),
		"2147483647 types in 0 bytes": newSample().with(format.SectionType, huge),
		"table entries are over":      newSample().with(format.SectionTable, list(append(code(format.TypeFuncRef, 0), huge...))),
		"needs more memory":           newSample().with(format.SectionMemory, list(code(0, 0x80, 0x7F))),
		"kind of memory or table 0x3": newSample().with(format.SectionMemory, list(code(3, 1, 1))),
		"it has no memory":            newSample().with(format.SectionMemory, nil).with(format.SectionData, nil),
		"lies outside memory":         newSample().with(format.SectionData, list(code(0, format.OpI32Const, 0x7F, format.OpEnd, 1, 0))),
		"could not be reset":          newSample().with(format.SectionGlobal, list(code(format.TypeFuncRef, 1, format.OpRefNull, format.TypeFuncRef, format.OpEnd))),
		"2 functions and 0 bodies":    newSample().with(format.SectionCode, nil),
		`"env.abort", which is not`:   newSample().with(format.SectionImport, list(importOf("env", "abort", typeNothing))),
		"load the Lua source instead": newSample().with(format.SectionImport, list(importOf("host", "refuel", typeNothing))),
		`"brink.next" with the wrong`: newSample().with(format.SectionImport, list(importOf("brink", "next", typeNothing))),
		"it exports no function":      newSample().with(format.SectionExport, nil),
		"-buildmode=c-shared":         newSample().with(format.SectionExport, list(exportOf("_start", callSelf))),
		`"g" has parameters`:          newSample().with(format.SectionExport, list(exportOf("g", callWord))),
		"did not declare its name":    newSample().with(format.SectionExport, list(exportOf("f", callSelf))),
		"a command was called while":  newSample().with(format.SectionStart, code(callCommand)),
	}
}

func TestRefusals(t *testing.T) {
	r := newTestRuntime(t)
	for want, s := range refusedSamples() {
		if _, err := r.Load(s.encode(), roomy); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
	whole := newSample().encode()
	for size := range len(whole) - len(newSample()[format.SectionData]) - 2 {
		if _, err := r.Load(whole[:size], roomy); err == nil {
			t.Errorf("its first %d bytes loaded", size)
		}
	}
}

func TestTheSizeLimit(t *testing.T) {
	r := newTestRuntime(t)
	ofSize := func(size int) []byte {
		padded := func(padding int) []byte {
			return newSample().with(format.SectionData, list(append(code(0, format.OpI32Const, 0, format.OpEnd, 3), "lib"...),
				append(code(1), sized(make([]byte, padding))...))).encode()
		}
		return padded(size - (len(padded(size)) - size))
	}
	if _, err := r.Load(ofSize(MaxSize), roomy); err != nil {
		t.Error(err)
	}
	if _, err := r.Load(ofSize(MaxSize+1), roomy); err == nil || err.Error() != "16777217 bytes are over the limit of 16777216" {
		t.Error(err)
	}
}

func TestAnUnusedModuleIsFreed(t *testing.T) {
	r, s := newTestRuntime(t), newSample(reply(Integer, i32(1)))
	kept, dropped := mustLoad(t, r, s), mustLoad(t, r, s).pool
	for len(dropped.idle) > 0 {
		runtime.GC()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	(<-kept.pool.idle).sandbox.Close() // The next call needs the code, which the two shared.
	if got, err := call(kept, roomy); got != "1:1" {
		t.Errorf("got %s, %v", got, err)
	}
}

// FuzzLoad checks that any module is refused or runs within its limits, and gives the same result twice.
func FuzzLoad(f *testing.F) {
	f.Add(newSample(reply(Array, i32(1)), reply(Integer, i32(1), code(format.OpMemoryGrow, 0))).encode())
	for _, samples := range []map[string]sample{endlessSamples(), refusedSamples()} {
		for _, s := range samples {
			if binary := s.encode(); len(binary) < 1000 {
				f.Add(binary)
			}
		}
	}
	r, limits := newTestRuntime(f), Limits{Timeout: time.Millisecond, Memory: 1 << 20}
	f.Fuzz(func(t *testing.T, binary []byte) {
		m, err := r.Load(binary, limits)
		if err != nil {
			return
		}
		first, firstErr := call(m, limits)
		if second, secondErr := call(m, limits); firstErr == nil && secondErr == nil && first != second {
			t.Errorf("%s, then %s", first, second)
		}
	})
}
