package heap

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func newHeap(limit int) *Heap {
	libraries := NewBuilder(nil).Image()
	h, memory := &Heap{}, &plainMemory{}
	h.Init(memory, memory.Grow(libraries.MinMemory()), libraries)
	h.Reset(NewBuilder(libraries).Image(), limit)
	h.Stress = true
	return h
}

type oneRoot struct {
	heap *Heap
	root Value
}

func (r oneRoot) MarkRoots()   { r.heap.Mark(r.root) }
func (oneRoot) MarkHandle(int) {}
func (oneRoot) SweepHandles()  {}

// A table must agree with a Go map through growth, removals and collections.
func TestTableAgainstMap(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		h := newHeap(1 << 20)
		table, model := h.NewTable(random.IntN(5), random.IntN(5)), map[int]string{}
		key := func(k int) Value {
			return [...]Value{Int(k / 3), NewString(h, fmt.Sprint("key", k)), Number(float64(k) + 0.5)}[k%3]
		}
		keys := 3 << (seed % 10)
		for step := range 3000 {
			if k := random.IntN(keys); random.IntN(3) == 0 {
				h.Set(table, key(k), Nil)
				delete(model, k)
			} else {
				model[k] = fmt.Sprint("value", step)
				h.Set(table, key(k), NewString(h, model[k]))
			}
			if step%100 == 0 {
				h.Collect(oneRoot{h, table})
			}
		}
		for k := range keys {
			if got, want := h.Get(table, key(k)), model[k]; (got == Nil) != (want == "") || got != Nil && string(h.Bytes(got)) != want {
				t.Fatalf("seed %d: key %d is not %q", seed, k, want)
			}
		}
		pairs := 0
		for k, _, c := h.Next(table, 0); k != Nil; k, _, c = h.Next(table, c) {
			if after, ok := h.After(table, k); !ok || after != c {
				t.Fatalf("seed %d: cursor %d after a key, want %d", seed, after, c)
			}
			pairs++
		}
		if n := h.Len(table); pairs != len(model) || n > 0 && model[3*n] == "" || model[3*(n+1)] != "" {
			t.Fatalf("seed %d: %d pairs of %d, border %d", seed, pairs, len(model), n)
		}
	}
}

func TestCollectorReusesMemory(t *testing.T) {
	h := newHeap(1 << 20)
	kept := h.NewTable(0, 0)
	for i := range 2000 {
		text, _ := h.AllocString(i * 10)
		h.SetInt(kept, i%10+1, text)
		if i%20 == 0 {
			h.Collect(oneRoot{h, kept})
		}
	}
	if size := int(h.frontier - h.start); size > 1<<20 {
		t.Errorf("200 KB of live strings spread over %d bytes", size)
	}
}

func TestNoNumberForgesAReference(t *testing.T) {
	if v := Number(Box(TagTable, 64).Float()); !v.IsNumber() {
		t.Errorf("a NaN became a %s", v.Type())
	}
}
