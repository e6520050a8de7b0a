package table

import (
	"math/rand/v2"
	"testing"
)

// hashes is an Owner whose refs are places in it.
type hashes []uint64

func (h hashes) Hash(ref uint32) uint64 { return h[ref] }
func (hashes) Item(uint32) []byte       { return nil }

func TestShelvedTablesAreSmallAndStillWork(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	tables, owner, homes := make([]Table, 200), hashes{0}, []int{0}
	add := func(i int) {
		owner, homes = append(owner, random.Uint64()), append(homes, i)
		tables[i].Insert(owner[len(owner)-1], uint32(len(owner)-1), owner)
	}
	findAll := func() {
		for ref := uint32(1); int(ref) < len(owner); ref++ {
			if tables[homes[ref]].Find(owner[ref], func(r uint32) bool { return r == ref }) != ref {
				t.Fatalf("table %d has lost a ref", homes[ref])
			}
		}
	}
	small := 0
	for i := range tables {
		for range i {
			add(i)
		}
		if tables[i].small() {
			small += i
		}
	}
	var shelf Shelf
	shelf.Gather(tables)
	if total, astray := shelf.Astray(tables); astray != 0 || float64(total)/float64(small) > BytesPerRef {
		t.Errorf("%d refs take %d bytes, %d of them astray", small, total, astray)
	}
	findAll()
	for i := range tables {
		for range 30 {
			add(i)
		}
	}
	if total, astray := shelf.Astray(tables); astray <= total {
		t.Errorf("after growing, only %d bytes of %d are astray", astray, total)
	}
	findAll()
}
