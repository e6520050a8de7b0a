package slab

import (
	"bytes"
	"math/rand/v2"
	"os"
	"testing"
)

func newTestHeap(t *testing.T) (*Pool, *Heap) {
	pool := new(Pool)
	t.Cleanup(pool.Close)
	heap := NewHeap(pool)
	return pool, &heap
}

func TestItemsKeepTheirBytes(t *testing.T) {
	pool, heap := newTestHeap(t)
	random := rand.New(rand.NewPCG(1, 2))
	var refs []Ref
	want := map[Ref][]byte{}
	for step := range 40_000 {
		if growing := step/10_000%2 == 0; len(refs) == 0 || random.IntN(10) < 3 != growing {
			size := 1 + random.IntN(1<<random.IntN(13))
			ref, item := heap.Alloc(size)
			if !Fits(size, len(item)) {
				t.Fatalf("%d bytes got an item of %d", size, len(item))
			}
			want[ref] = bytes.Repeat([]byte{byte(1 + step%255)}, len(item))
			copy(item, want[ref])
			refs = append(refs, ref)
			continue
		}
		i := random.IntN(len(refs))
		if !bytes.Equal(heap.Bytes(refs[i]), want[refs[i]]) {
			t.Fatalf("step %d: item %d was overwritten", step, refs[i])
		}
		heap.Free(refs[i])
		delete(want, refs[i])
		refs[i] = refs[len(refs)-1]
		refs = refs[:len(refs)-1]
		if step%64 == 0 {
			pool.Trim(4)
		}
	}
	seen, used := 0, 0
	for number := range heap.Pages() {
		for ref, item := range heap.Items(number) {
			if !bytes.Equal(item, want[ref]) {
				t.Fatalf("the walk found %d, which is not live", ref)
			}
			seen++
			used += len(item)
		}
	}
	if seen != len(want) || used != heap.Used() {
		t.Errorf("walked %d items of %d bytes, want %d of %d", seen, used, len(want), heap.Used())
	}
}

func TestReleasedPagesLeaveThePool(t *testing.T) {
	pool, heap := newTestHeap(t)
	for range 5000 {
		_, item := heap.Alloc(1024)
		item[0] = 1
	}
	if got := pool.Resident(); got != 5000*1024 {
		t.Fatalf("resident = %d", got)
	}
	heap.Release()
	for pool.Trim(100) {
	}
	if got := pool.Resident(); got > sparePages*PageSize {
		t.Errorf("resident after release = %d", got)
	}
}

// A collection that grows passes through every class, and must not leave a page in each.
func TestCompactFreesTheLastPagesOfEveryClass(t *testing.T) {
	for _, size := range classSizes[1:] {
		for kept := range 2 {
			pool, heap := newTestHeap(t)
			refs := make([]Ref, PageSize/int(size)+1)
			for i := range refs {
				var item []byte
				refs[i], item = heap.Alloc(int(size))
				item[0] = 1
			}
			for _, ref := range refs[kept:] {
				heap.Free(ref)
			}
			for heap.Sparse() {
				heap.Compact(func(Ref, Ref, []byte) {})
			}
			if got := pool.Taken(); got != kept*PageSize {
				t.Errorf("%d items of %d bytes hold %d", kept, size, got)
			}
		}
	}
}

func TestDoubleFreePanics(t *testing.T) {
	_, heap := newTestHeap(t)
	ref, item := heap.Alloc(16)
	item[0] = 1
	heap.Free(ref)
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	heap.Free(ref)
}

func TestACommonSizeGetsNoPadding(t *testing.T) {
	_, heap := newTestHeap(t)
	// More sizes than there are classes to tailor, one after another, and with others among them.
	for size := 9; size < 128; size += 2 {
		var refs []Ref
		var last []byte
		for i := range 4 * PageSize / size {
			if i%5 == 0 {
				ref, item := heap.Alloc(size + 1)
				refs, item[0] = append(refs, ref), 1
			}
			var ref Ref
			ref, last = heap.Alloc(size)
			refs, last[0] = append(refs, ref), 1
		}
		if PageSize/len(last) != PageSize/size || !Fits(size, len(last)) {
			t.Fatalf("%d bytes got an item of %d", size, len(last))
		}
		for _, ref := range refs {
			heap.Free(ref)
		}
		for heap.Sparse() {
			heap.Compact(func(Ref, Ref, []byte) {})
		}
	}
}

func TestARestingPoolGivesBackItsSparePagesAndKeepsItsItems(t *testing.T) {
	pool, heap := newTestHeap(t)
	refs := make([]Ref, (firstChunkPages+3)*4)
	for i := range refs {
		var item []byte
		refs[i], item = heap.Alloc(MaxSmall)
		item[0], item[MaxSmall-1] = 1, 1
	}
	const freed = sparePages / 2 * 4
	for _, ref := range refs[:freed] {
		heap.Free(ref)
	}
	resident := pool.Resident()
	if pool.Rest(); pool.Resident() != resident {
		t.Error("a busy pool gave pages back")
	}
	if pool.Rest(); pool.Resident() > pool.Taken()+2*os.Getpagesize() {
		t.Errorf("%d bytes are resident, for %d in use", pool.Resident(), pool.Taken())
	}
	for _, ref := range refs[freed:] {
		if heap.Bytes(ref)[MaxSmall-1] != 1 {
			t.Fatal("an item was given back")
		}
	}
}
