package table

import "unsafe"

// maxShelved is the most buckets of a table that is worth tightening or shelving.
const maxShelved = 16

const bucketBytes = int(unsafe.Sizeof(bucket{}))

func (t *Table) small() bool { return t.dir == nil && len(t.only.buckets) <= maxShelved }

// Tighten takes from a small table the room that it had for growing, and returns how many refs that moved.
func (t *Table) Tighten(owner Owner) (moved int) {
	// With so few buckets, no search is long even if they hold a little more than they would be grown for.
	const overload = cells - maxLoadHalves/2
	s := &t.only
	buckets := max(1, (2*(int(s.count)-overload)+maxLoadHalves-1)/maxLoadHalves)
	if !t.small() || buckets >= len(s.buckets) {
		return 0
	}
	var buffer [maxShelved * cells]hashed
	s.fill(s.appendHashed(buffer[:0], owner), buckets)
	return int(s.count)
}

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
		if buckets := tables[i].only.buckets; tables[i].small() {
			offset := uintptr(unsafe.Pointer(unsafe.SliceData(buckets))) - uintptr(unsafe.Pointer(unsafe.SliceData(s.buckets)))
			if total += len(buckets); offset < uintptr(len(s.buckets)*bucketBytes) {
				shelved += len(buckets)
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
		if t := &tables[i]; t.small() && len(t.only.buckets) > 0 {
			n := copy(room, t.only.buckets)
			t.only.buckets, room = room[:n:n], room[n:]
		}
	}
}
