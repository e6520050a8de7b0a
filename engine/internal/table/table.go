// Package table is a hash index of 32-bit refs to items stored elsewhere.
//
// It offers what Go's map does not:
//   - about seven bytes an item, with no pointers to scan;
//   - growth and shrinking in steps of bounded size;
//   - a scan that resumes from a number, whatever was resized meanwhile;
//   - random sampling.
//
// It is extendible hashing. A hash's top 32 bits are its position; a directory
// maps the position's first bits to a segment, which splits when it is full.
package table

import (
	"iter"
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

// An Owner knows the items behind a table's refs.
type Owner interface {
	// Hash returns the hash under which ref was inserted.
	Hash(ref uint32) uint64
	// Item returns memory that Hash will read, without reading it.
	Item(ref uint32) []byte
}

// A Table is a set of non-zero refs. Its zero value is empty and ready.
type Table struct{ root segment }

// dir returns the directory of a table whose root has split.
func (t *Table) dir() *directory { return (*directory)(t.root.memory) }

func (t *Table) setDir(d *directory) { t.root = segment{memory: unsafe.Pointer(d), split: true} }

type directory struct {
	segments []*segment // 1<<depth of them; a shallower segment appears in a run
	depth    uint8
	count    int
}

func positionOf(hash uint64) uint32 { return uint32(hash >> 32) }

func (t *Table) segmentAt(position uint32) *segment {
	if !t.root.split {
		return &t.root
	}
	d := t.dir()
	return d.segments[position>>(32-d.depth)]
}

// Len returns the number of refs.
func (t *Table) Len() int {
	if !t.root.split {
		return int(t.root.count)
	}
	return t.dir().count
}

// BytesPerRef is a table's average size for each ref it holds.
const BytesPerRef = 8

// Find returns the ref with this hash that matches, or zero.
func (t *Table) Find(hash uint64, matches func(ref uint32) bool) uint32 {
	s := t.segmentAt(positionOf(hash))
	i := s.home(positionOf(hash))
	for range s.size {
		b := s.bucket(i)
		for m := b.match(tagOf(hash)); m != 0; m &= m - 1 {
			if ref := b.refs[firstCell(m)]; matches(ref) {
				return ref
			}
		}
		if b.passed == 0 {
			break
		}
		i = s.after(i)
	}
	return 0
}

// Touch loads the hash's home bucket into the processor's cache. Its result
// means nothing, but must be used for the load to happen.
func (t *Table) Touch(hash uint64) uint32 {
	if home := t.Home(hash); home != nil {
		return *home
	}
	return 0
}

// Home returns an address in the hash's home bucket, or nil, for bringing it into the processor's cache.
func (t *Table) Home(hash uint64) *uint32 {
	s := t.segmentAt(positionOf(hash))
	if s.size == 0 {
		return nil
	}
	return &s.bucket(s.home(positionOf(hash))).passed
}

// Guess returns the ref that Find would most likely return, or zero, without
// looking at any item.
func (t *Table) Guess(hash uint64) uint32 {
	if s := t.segmentAt(positionOf(hash)); s.size > 0 {
		b := s.bucket(s.home(positionOf(hash)))
		if m := b.match(tagOf(hash)); m != 0 {
			return b.refs[firstCell(m)]
		}
	}
	return t.Find(hash, func(uint32) bool { return true })
}

// Reserve makes an empty table ready for count refs, which must then be inserted.
func (t *Table) Reserve(count int) {
	const roomy = maxSegmentRefs * 5 / 6 // Segments that expect this many rarely get too many.
	depth := uint8(bits.Len(uint(count / roomy)))
	if depth == 0 {
		t.root.fill(nil, roomFor(count))
		return
	}
	d := &directory{segments: make([]*segment, 1<<depth), depth: depth}
	for i := range d.segments {
		d.segments[i] = &segment{depth: depth}
		d.segments[i].fill(nil, roomFor(count>>depth))
	}
	t.setDir(d)
}

// Insert adds a ref that is not present.
func (t *Table) Insert(hash uint64, ref uint32, owner Owner) {
	position := positionOf(hash)
	s := t.segmentAt(position)
	for s.full() {
		if s.size < maxBuckets {
			s.resize(owner, 1)
		} else {
			t.split(position, owner)
			s = t.segmentAt(position)
		}
	}
	s.insert(hash, ref)
	if t.root.split {
		t.dir().count++
	}
}

// Replace puts a ref in the place of a present one with the same hash.
func (t *Table) Replace(hash uint64, old, ref uint32) {
	s := t.segmentAt(positionOf(hash))
	i, cell := s.locate(hash, old)
	s.bucket(i).refs[cell] = ref
}

// Remove takes out a ref that is present.
func (t *Table) Remove(hash uint64, ref uint32, owner Owner) {
	position := positionOf(hash)
	s := t.segmentAt(position)
	s.remove(hash, ref)
	if t.root.split {
		t.dir().count--
		if t.merge(position, owner) {
			return
		}
	}
	if s.size > 1 && int(s.count) < int(s.size)*minLoad {
		s.resize(owner, 0)
	}
}

func (t *Table) split(position uint32, owner Owner) {
	var buffer [maxSegmentRefs]hashed
	s := t.segmentAt(position)
	refs, depth := s.appendHashed(buffer[:0], owner), s.depth+1
	if !t.root.split {
		t.setDir(&directory{segments: make([]*segment, 1), count: len(refs)})
	}
	if depth > t.dir().depth {
		t.dir().deepen()
	}
	bit := uint32(1) << (32 - depth)
	lows := 0
	for i, r := range refs {
		if positionOf(r.hash)&bit == 0 {
			refs[i], refs[lows] = refs[lows], r
			lows++
		}
	}
	t.dir().place(position&^bit, depth, refs[:lows])
	t.dir().place(position|bit, depth, refs[lows:])
}

// merge joins the segment at position with its sibling if both are nearly empty.
func (t *Table) merge(position uint32, owner Owner) bool {
	s := t.segmentAt(position)
	if s.count > maxSegmentRefs/4 {
		return false
	}
	sibling := t.segmentAt(position ^ 1<<(32-s.depth))
	if sibling.depth != s.depth || s.count+sibling.count > maxSegmentRefs/4 {
		return false
	}
	var buffer [maxSegmentRefs / 4]hashed
	refs := sibling.appendHashed(s.appendHashed(buffer[:0], owner), owner)
	if s.depth == 1 {
		t.root = segment{}
		t.root.fill(refs, roomFor(len(refs)))
	} else {
		t.dir().place(position, s.depth-1, refs)
	}
	return true
}

func (d *directory) deepen() {
	doubled := make([]*segment, 2*len(d.segments))
	for i := range doubled {
		doubled[i] = d.segments[i/2]
	}
	d.segments = doubled
	d.depth++
}

// place makes a new segment of refs responsible for position.
func (d *directory) place(position uint32, depth uint8, refs []hashed) {
	s := &segment{depth: depth}
	s.fill(refs, roomFor(len(refs)))
	run := uint32(1) << (d.depth - depth)
	first := (position >> (32 - d.depth)) &^ (run - 1)
	for i := range run {
		d.segments[first+i] = s
	}
}

// All visits every ref. The loop must not change the table.
func (t *Table) All() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for position := uint64(0); position < 1<<32; {
			s := t.segmentAt(uint32(position))
			for i := range int(s.size) {
				for _, ref := range &s.bucket(i).refs {
					if ref != 0 && !yield(ref) {
						return
					}
				}
			}
			position += 1 << (32 - s.depth)
		}
	}
}

// Scan visits about a bucket's worth of refs from cursor on, and returns the
// next cursor. A scan starts and ends at zero. The cursor is a position, so a
// ref that is present throughout is visited exactly once. visit must not
// change the table.
func (t *Table) Scan(cursor uint32, owner Owner, visit func(ref uint32)) uint32 {
	s := t.segmentAt(cursor)
	width := uint64(1) << (32 - s.depth)
	end := uint64(cursor) &^ (width - 1)
	if s.size == 0 {
		return uint32(end + width)
	}
	i, n := s.home(cursor), uint64(s.size)
	end += (uint64(i+1)*width + n - 1) / n // The first position whose home is past i.
	// If nothing overflowed into the bucket, and the cursor is at its start, all of it is due.
	whole := s.bucket(s.before(i)).passed == 0 && (cursor<<s.depth == 0 || s.home(cursor-1) != i)
	due := func(ref uint32) bool {
		position := positionOf(owner.Hash(ref))
		return position >= cursor && uint64(position) < end
	}
	for range s.size {
		b := s.bucket(i)
		for _, ref := range &b.refs {
			if ref != 0 && (whole || due(ref)) {
				visit(ref)
			}
		}
		whole = false
		if b.passed == 0 {
			break
		}
		i = s.after(i)
	}
	return uint32(end)
}

// Random returns any ref with equal probability, or zero if there is none.
func (t *Table) Random() uint32 {
	for t.Len() > 0 {
		draw := rand.Uint64()
		position := positionOf(draw)
		s := t.segmentAt(position)
		// A position lands more often on a bucket of a segment that has few for its
		// width, so such a segment is turned down as much more often.
		if s.count == 0 || t.root.split && rand.IntN(t.dir().count/(minLoad-1)+1) >= int(s.size)<<s.depth {
			continue
		}
		if ref := s.bucket(s.home(position)).refs[uint32(draw)%cells]; ref != 0 {
			return ref
		}
	}
	return 0
}
