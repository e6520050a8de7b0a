package wasm

import (
	"errors"
	"math"
	"testing"
	"time"
)

// sharedModule has a memory, and a function that sums the first n words in it.
func sharedModule() *Module {
	m := &Module{}
	f := m.Func("sum", Params(I32).Returns(I64))
	n, total := f.Param(0), f.Local(I64)
	f.While(n.Gt(0), func() {
		f.Set(n, n.Sub(1))
		f.Set(total, total.Add(n.Shl(3).Load(I64, 0)))
	})
	f.Return(total)
	m.Export(f.Callee)
	m.ShareMemoryAndTable(1, []Callee{f.Callee})
	return m
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestModulesShareMemoryAndReachTheirOwner(t *testing.T) {
	refused := errors.New("refused")
	scale := HostFunc[int]{"scale", Params(I64).Returns(I64), func(owner int, stack []uint64) {
		if stack[0] == 0 {
			panic(refused)
		}
		stack[0] *= uint64(owner)
	}}
	r := must(NewRuntime([]HostFunc[int]{scale}))
	defer r.Close()

	guest := &Module{}
	guest.ImportMemoryAndTable(SharedModule)
	f := guest.Func("run", Params(I32).Returns(I64))
	f.Store(I64, 8, 0, -100)
	sum := f.CallIndirect(Params(I32).Returns(I64), Const(I32, 0), f.Param(0))
	f.Return(guest.ImportFunc(HostModule, scale.Name, scale.Signature).Call(sum)) // Imported after a definition.
	guest.Export(f.Callee)
	shared, code := must(r.Compile(sharedModule().Encode())), must(r.Compile(guest.Encode()))

	for _, owner := range []int{2, 3} {
		sandbox := must(r.NewSandbox(shared, owner))
		sandbox.Memory(2 * PageSize)[0] = 107
		entry := must(sandbox.Link(code)).Entry("run")
		call := func(n uint64) error { entry.Stack[0] = n; return entry.Call() }
		if err := call(0); !errors.Is(err, refused) {
			t.Errorf("a host panic gave %v", err)
		}
		if err := call(PageSize); err == nil {
			t.Error("a read past the end of memory did not trap")
		}
		if err := call(2); err != nil || entry.Stack[0] != uint64(7*owner) {
			t.Errorf("owner %d: got %d, %v", owner, entry.Stack[0], err)
		}
		sandbox.Close()
	}
}

func TestDump(t *testing.T) {
	m := &Module{}
	f := m.Func("f", Params(F64, I32).Returns(I64))
	f.Block(func(exit Label) {
		f.BrIf(exit, f.Param(1).Load(I32, 200).LtU(-65))
		f.BrIf(exit, f.Param(0).Lt(0.5))
		f.TailCall(f.Callee, 1, 2)
	})
	f.Return(uint64(math.MaxUint64 - 1))
	const want = `func f [f64 i32] -> [i64]
  block
    local.get 1
    i32.load +200
    i32.const -65
    i32.ge_u
    if
      local.get 0
      f64.const 0.5
      f64.lt
      if
      else
        f64.const 1
        i32.const 2
        return_call f
      end
    else
    end
  end
  i64.const 0xfffffffffffffffe
  return
`
	if got := m.Dump(); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestMeter(t *testing.T) {
	r := must(NewRuntime[int](nil))
	defer r.Close()
	spin := func(timeout time.Duration, poll func() error) error {
		m := r.Meter()
		for m.Start(timeout, poll); ; {
			if m.Fuel -= 1000; m.Fuel < 0 {
				if err := m.Check(); err != nil {
					return err
				}
			}
		}
	}
	if err := spin(time.Millisecond, nil); !errors.Is(err, ErrTimeout) {
		t.Errorf("got %v, want a timeout", err)
	}
	if err := spin(0, func() error { return errors.ErrUnsupported }); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v, want the error from poll", err)
	}
}
