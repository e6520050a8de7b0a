package table

import "unsafe"

// maxShelved is the most buckets of a table that is worth shelving.
const maxShelved = 16

func (t *Table) small() bool { return !t.root.split && t.root.size <= maxShelved }

// A Shelf keeps many small tables in one allocation. Apart, the few that stay
// at a size while the others grow would each hold on to a span of Go's heap.
// A table leaves the shelf when it is resized.
type Shelf struct{ buckets []bucket }

// Empty reports whether no table was ever gathered on the shelf.
func (s *Shelf) Empty() bool { return len(s.buckets) == 0 }

// Astray returns the bytes of the small tables, and those that Gather would tidy
// up: of tables that are not on the shelf, and of the gaps on it.
func (s *Shelf) Astray(tables []Table) (total, astray int) {
	shelved := 0
	for i := range tables {
		if t := &tables[i]; t.small() {
			offset := uintptr(t.root.memory) - uintptr(unsafe.Pointer(unsafe.SliceData(s.buckets)))
			if total += int(t.root.size); offset < uintptr(len(s.buckets)*bucketBytes) {
				shelved += int(t.root.size)
			}
		}
	}
	return total * bucketBytes, (total + len(s.buckets) - 2*shelved) * bucketBytes
}

// Gather moves the small tables to a new allocation that they fill.
func (s *Shelf) Gather(tables []Table) {
	total, _ := s.Astray(tables)
	s.buckets = make([]bucket, total/bucketBytes)
	room := s.buckets
	for i := range tables {
		if t := &tables[i]; t.small() && t.root.size > 0 {
			n := copy(room, t.root.buckets())
			t.root.setBuckets(room[:n])
			room = room[n:]
		}
	}
}
