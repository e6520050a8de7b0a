package table

import (
	"math/rand/v2"
	"testing"
)

// scrambler derives a ref's hash from the ref itself.
type scrambler struct{}

func (scrambler) Hash(ref uint32) uint64 { return rand.NewPCG(uint64(ref), 7).Uint64() }

func (scrambler) Item(uint32) []byte { return nil }

func has(t *Table, ref uint32) bool {
	return t.Find(scrambler{}.Hash(ref), func(r uint32) bool { return r == ref }) == ref
}

func insert(t *Table, ref uint32) { t.Insert(scrambler{}.Hash(ref), ref, scrambler{}) }
func remove(t *Table, ref uint32) { t.Remove(scrambler{}.Hash(ref), ref, scrambler{}) }

func TestAgreesWithMap(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var table Table
	model := map[uint32]bool{}
	for _, insertsPerHundred := range []int{90, 1, 60, 0} {
		for range 150_000 {
			ref := 1 + random.Uint32N(20_000)
			if has(&table, ref) != model[ref] {
				t.Fatalf("presence of %d should be %v", ref, model[ref])
			}
			switch wanted := random.IntN(100) < insertsPerHundred; {
			case wanted && !model[ref]:
				insert(&table, ref)
				model[ref] = true
			case !wanted && model[ref]:
				remove(&table, ref)
				delete(model, ref)
			}
		}
		visited := 0
		for ref := range table.All() {
			if visited++; !model[ref] {
				t.Fatalf("All gave the absent %d", ref)
			}
		}
		if visited != len(model) || table.Len() != len(model) {
			t.Fatalf("visited %d, Len %d, want %d", visited, table.Len(), len(model))
		}
	}
	if table.root.split {
		t.Errorf("%d refs still have a directory", table.Len())
	}
}

func TestScanVisitsStayersOnceWhileResizing(t *testing.T) {
	const stayers, churn = 2000, 20_000
	var table Table
	for ref := range uint32(stayers) {
		insert(&table, 1+ref)
	}
	visits := map[uint32]int{}
	for cursor, step := uint32(0), 0; cursor != 0 || step == 0; step++ {
		cursor = table.Scan(cursor, scrambler{}, func(ref uint32) { visits[ref]++ })
		if step%40 != 0 {
			continue
		}
		change := insert
		if table.Len() > stayers {
			change = remove
		}
		for ref := range uint32(churn) {
			change(&table, 1+stayers+ref)
		}
	}
	for ref := range uint32(stayers) {
		if visits[1+ref] != 1 {
			t.Fatalf("ref %d was visited %d times", 1+ref, visits[1+ref])
		}
	}
}

func TestRandomReachesEveryRef(t *testing.T) {
	var table Table
	if table.Random() != 0 {
		t.Fatal("an empty table gave a ref")
	}
	for ref := range uint32(1000) {
		insert(&table, 1+ref)
	}
	seen := map[uint32]bool{}
	for range 100_000 {
		seen[table.Random()] = true
	}
	if len(seen) != 1000 || seen[0] {
		t.Errorf("saw %d distinct refs", len(seen))
	}
}
