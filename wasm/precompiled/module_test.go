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
)

// The index spaces of a sample.
const (
	callLibrary, callReply, callNext, callWord, callCommand = 0, 1, 2, 3, 4
	callInitializer, callSelf                               = 5, 6

	typeNothing, typeTwoInts, typeReply, typeInt = 0, 1, 2, 3

	opI32Load, opI32Store, opI32Div, opExtend, typeI64 = 0x28, 0x36, 0x6D, 0xAD, 0x7E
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
	return slices.Concat(sized([]byte(module)), sized([]byte(name)), code(kindFunc, typeIndex))
}

func exportOf(name string, index byte) []byte { return append(sized([]byte(name)), kindFunc, index) }

func newSample(f ...[]byte) sample {
	return sample{
		sectionType: list(code(typeFunc, 0, 0), code(typeFunc, 2, typeI32, typeI32, 0),
			code(typeFunc, 3, typeI32, typeI64, typeI32, 0), code(typeFunc, 0, 1, typeI32)),
		sectionImport: list(importOf("brink", "library", typeTwoInts), importOf("brink", "reply", typeReply), importOf("brink", "next", typeInt),
			importOf("brink", "word", typeTwoInts), importOf("brink", "call", typeNothing)),
		sectionFunction: list(code(typeNothing), code(typeNothing)),
		sectionTable:    list(code(typeFuncRef, 0, 1)),
		sectionMemory:   list(code(0, 1)),
		sectionGlobal:   list(code(typeI32, 1, opI32Const, 0, opEnd)),
		sectionExport:   list(exportOf("_initialize", callInitializer), exportOf("f", callSelf)),
		sectionElement:  list(code(0, opI32Const, 0, opEnd, 1, callSelf)),
		sectionCode: list(
			sized(code(0), i32(0), i32(3), code(opCall, callLibrary), i32(7), code(opGlobalSet, 0, opEnd)),
			sized(code(1, 1, typeI32), slices.Concat(f...), code(opEnd))),
		sectionData: list(append(code(0, opI32Const, 0, opEnd, 3), "lib"...)),
	}
}

func (s sample) with(id byte, contents []byte) sample {
	s[id] = contents
	return s
}

func (s sample) encode() []byte {
	out := writer(header)
	for _, id := range []byte(sectionOrder) {
		if s[id] != nil {
			out.op(id).sized(s[id])
		}
	}
	return out
}

// reply adds a value whose number is an i32.
func reply(kind Kind, number ...[]byte) []byte {
	return slices.Concat(i32(int(kind)), slices.Concat(number...), code(opExtend), i32(0), code(opCall, callReply))
}

func forever(body ...[]byte) []byte {
	return slices.Concat(code(opLoop, typeEmpty), slices.Concat(body...), code(opBr, 0, opEnd))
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
			reply(Integer, code(opGlobalGet, 0)), i32(8), code(opGlobalSet, 0),
			reply(String, i32(3)), i32(0), i32(9), store,
			reply(Integer, i32(pages), code(opMemoryGrow, 0)),
			reply(Integer, code(opMemorySize, 0)),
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
	step := func(opcode byte) []byte { return code(opGlobalGet, 0, opI32Const, 1, opcode, opGlobalSet, 0) }
	tree := slices.Concat(code(opGlobalGet, 0, opI32Const, 60, opI32Eq, opBrIf, 0), step(opI32Add), code(opCall, callSelf, opCall, callSelf), step(opI32Sub))
	return map[string]sample{
		"loop":               newSample(forever()),
		"branch table":       newSample(code(opLoop, typeEmpty, opI32Const, 0, opBrTable, 1, 0, 0, opEnd)),
		"tail call":          newSample(code(opReturnCall, callSelf)),
		"indirect tail call": newSample(i32(0), code(opReturnCallIndirect, typeNothing, 0)),
		"tree of calls":      newSample(tree),
		"commands":           newSample(forever(code(opCall, callCommand))),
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
	endlessStart := newSample(forever()).with(sectionStart, code(callSelf)).encode()
	if _, err := r.Load(endlessStart, Limits{Timeout: 5 * time.Millisecond, Memory: roomy.Memory}); !errors.Is(err, wasm.ErrTimeout) {
		t.Errorf("loading: %v", err)
	}
}

// Without a charge for its size, code this short would end before the host first looked at the clock.
func TestBulkOperationsAreCharged(t *testing.T) {
	r := newTestRuntime(t)
	for _, operation := range [][]byte{{opMisc, miscMemoryFill, 0}, {opMisc, miscMemoryCopy, 0, 0}} {
		once := slices.Concat(i32(0), i32(1), i32(1<<20), operation)
		m := mustLoad(t, r, newSample(bytes.Repeat(once, 20)).with(sectionMemory, list(code(0, 17))))
		if _, err := call(m, Limits{Timeout: time.Nanosecond, Memory: roomy.Memory}); !errors.Is(err, wasm.ErrTimeout) {
			t.Errorf("%x: %v", operation, err)
		}
	}
}

func TestFaults(t *testing.T) {
	r := newTestRuntime(t)
	for _, c := range []struct {
		want string
		f    [][]byte
	}{
		{"unreachable", [][]byte{code(opUnreachable)}},
		{"integer divide by zero", [][]byte{i32(1), i32(0), code(opI32Div, opDrop)}},
		{"stack overflow", [][]byte{code(opCall, callSelf)}},
		{"stack overflow", [][]byte{i32(0), code(opCallIndirect, typeNothing, 0)}},
		{"out of bounds memory access", [][]byte{reply(String, i32(wasm.PageSize+1))}},
		{"out of bounds memory access", [][]byte{code(opI32Const, 0x7F, opI32Const, 0x7F, opCall, callWord)}},
		{"there is no kind of value 9", [][]byte{reply(9, i32(0))}},
		{"the reply is already complete", [][]byte{reply(Array, i32(0)), reply(Null, i32(0))}},
		{"an array in the reply lacks elements", [][]byte{reply(Array, i32(2)), reply(Null, i32(0))}},
		{"the reply is nested more than 1000 deep", [][]byte{forever(reply(Array, i32(1)))}},
		{"there is no value left to read", [][]byte{forever(code(opCall, callNext, opDrop))}},
		{"a library and its flags can be declared only while it initialises", [][]byte{code(opCall, callInitializer)}},
		{ErrMemory.Error(), [][]byte{forever(i32(1), code(opMemoryGrow, 0, opDrop))}},
		{ErrMemory.Error(), [][]byte{code(opI32Const, 0x7F, opMemoryGrow, 0, opDrop)}},
		{ErrMemory.Error(), [][]byte{forever(i32(0), i32(0), code(opCall, callWord))}},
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
		code(opGlobalGet, 0), i32(depth), code(opI32Eq, opIf, typeEmpty, opReturn, opEnd),
		code(opGlobalGet, 0, opI32Const, 7, opI32Eq, opIf, typeEmpty, opLoop, typeEmpty),
		code(opI32Const, 8, opGlobalSet, 0, opCall, callSelf, opLocalGet, 0, opI32Const, 1, opI32Add, opLocalTee, 0),
		i32(100), code(opI32Lt, opBrIf, 0, opEnd), reply(Integer, code(opLocalGet, 0)), code(opReturn, opEnd),
		code(opGlobalGet, 0, opI32Const, 1, opI32Add, opGlobalSet, 0, opCall, callSelf)))
	if got, err := call(m, roomy); got != "1:100" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestADeclaredMaximumIsKept(t *testing.T) {
	m := mustLoad(t, newTestRuntime(t), newSample(reply(Integer, i32(2), code(opMemoryGrow, 0))).with(sectionMemory, list(code(1, 1, 2))))
	if got, err := call(m, roomy); got != "1:4294967295" {
		t.Errorf("got %s, %v", got, err)
	}
}

func refusedSamples() map[string]sample {
	huge := code(0xFF, 0xFF, 0xFF, 0xFF, 0x07)
	bodies := func(locals []byte, body []byte) []byte {
		return list(sized(code(0, opEnd)), sized(locals, body, code(opEnd)))
	}
	return map[string]sample{
		"there is no global 1":            newSample(i32(1<<30), code(opGlobalSet, 1)),
		"there is no local 1":             newSample(i32(1<<30), code(opLocalSet, 1)),
		"there is no function 7":          newSample(i32(0), code(opCall, 7)),
		"1 bytes are left over":           newSample(code(opEnd)),
		"it ends too soon":                newSample(code(opBlock, typeEmpty)),
		"invalid: ":                       newSample(code(opI32Add)),
		"instruction 0xfe at byte":        newSample(code(0xFE, 0)),
		"changes a table":                 newSample(code(opTableSet, 0)),
		"branches in a function are over": newSample(bytes.Repeat(code(opBlock, typeEmpty, opEnd), maxBranches)),
		"65 nested loops are over":        newSample(bytes.Repeat(code(opLoop, typeEmpty), 65)),
		"squared for each function": newSample().with(sectionFunction, list(slices.Repeat([][]byte{{typeNothing}}, 3)...)).
			with(sectionCode, list(slices.Repeat([][]byte{sized(code(0), bytes.Repeat(code(opBr, 0), maxBranches-1), code(opEnd))}, 3)...)),
		"locals are over the limit":   newSample().with(sectionCode, bodies(list(append(huge, typeI32)), nil)),
		"locals times branches":       newSample().with(sectionCode, bodies(list(code(0x80, 0x7F, typeI32)), bytes.Repeat(code(opBr, 0), 200))),
		"2147483647 types in 0 bytes": newSample().with(sectionType, huge),
		"table entries are over":      newSample().with(sectionTable, list(append(code(typeFuncRef, 0), huge...))),
		"needs more memory":           newSample().with(sectionMemory, list(code(0, 0x80, 0x7F))),
		"kind of memory or table 0x3": newSample().with(sectionMemory, list(code(3, 1, 1))),
		"it has no memory":            newSample().with(sectionMemory, nil).with(sectionData, nil),
		"lies outside memory":         newSample().with(sectionData, list(code(0, opI32Const, 0x7F, opEnd, 1, 0))),
		"could not be reset":          newSample().with(sectionGlobal, list(code(typeFuncRef, 1, opRefNull, typeFuncRef, opEnd))),
		"2 functions and 0 bodies":    newSample().with(sectionCode, nil),
		`"env.abort", which is not`:   newSample().with(sectionImport, list(importOf("env", "abort", typeNothing))),
		"load the Lua source instead": newSample().with(sectionImport, list(importOf("host", "refuel", typeNothing))),
		`"brink.next" with the wrong`: newSample().with(sectionImport, list(importOf("brink", "next", typeNothing))),
		"it exports no function":      newSample().with(sectionExport, nil),
		"-buildmode=c-shared":         newSample().with(sectionExport, list(exportOf("_start", callSelf))),
		`"g" has parameters`:          newSample().with(sectionExport, list(exportOf("g", callWord))),
		"did not declare its name":    newSample().with(sectionExport, list(exportOf("f", callSelf))),
		"a command was called while":  newSample().with(sectionStart, code(callCommand)),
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
	for size := range len(whole) - len(newSample()[sectionData]) - 2 {
		if _, err := r.Load(whole[:size], roomy); err == nil {
			t.Errorf("its first %d bytes loaded", size)
		}
	}
}

func TestTheSizeLimit(t *testing.T) {
	r := newTestRuntime(t)
	ofSize := func(size int) []byte {
		padded := func(padding int) []byte {
			return newSample().with(sectionData, list(append(code(0, opI32Const, 0, opEnd, 3), "lib"...), append(code(1), sized(make([]byte, padding))...))).encode()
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
	f.Add(newSample(reply(Array, i32(1)), reply(Integer, i32(1), code(opMemoryGrow, 0))).encode())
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
