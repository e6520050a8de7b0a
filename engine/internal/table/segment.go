package table

import "unsafe"

const (
	// maxBuckets bounds a segment, and so the longest pause: rehashing its 672 refs.
	maxBuckets = 64

	// A segment grows beyond 10.5 refs a bucket (7/8 full), and shrinks below 3.
	maxLoadHalves = 21
	minLoad       = 3

	maxSegmentRefs = maxBuckets * maxLoadHalves / 2
)

// A segment holds the refs whose positions share their first depth bits. The
// remaining bits are scaled to the number of buckets, so that home buckets lie
// in position order and their number need not be a power of two.
//
// It takes 16 bytes, because a node has one for each slot, and every search reads one.
type segment struct {
	memory unsafe.Pointer // the buckets; or in a Table that has split, its directory
	count  int32
	size   uint8 // in buckets
	depth  uint8
	split  bool
}

func (s *segment) buckets() []bucket { return unsafe.Slice((*bucket)(s.memory), s.size) }

// bucket takes a number below size.
func (s *segment) bucket(i int) *bucket { return (*bucket)(unsafe.Add(s.memory, i*bucketBytes)) }

func (s *segment) setBuckets(buckets []bucket) {
	s.memory, s.size = unsafe.Pointer(unsafe.SliceData(buckets)), uint8(len(buckets))
}

func (s *segment) home(position uint32) int {
	return int(uint64(position<<s.depth) * uint64(s.size) >> 32)
}

func (s *segment) after(i int) int {
	if i+1 == int(s.size) {
		return 0
	}
	return i + 1
}

func (s *segment) before(i int) int {
	if i == 0 {
		return int(s.size) - 1
	}
	return i - 1
}

func (s *segment) full() bool { return int(s.count) >= int(s.size)*maxLoadHalves/2 }

func (s *segment) insert(hash uint64, ref uint32) {
	for i := s.home(positionOf(hash)); ; i = s.after(i) {
		b := s.bucket(i)
		if empty := b.match(0); empty != 0 {
			cell := firstCell(empty)
			b.tags[cell], b.refs[cell] = tagOf(hash), ref
			s.count++
			return
		}
		b.passed++
	}
}

// locate returns the bucket and cell of a ref that is present.
func (s *segment) locate(hash uint64, ref uint32) (int, int) {
	i := s.home(positionOf(hash))
	for range s.size {
		b := s.bucket(i)
		for m := b.match(tagOf(hash)); m != 0; m &= m - 1 {
			if cell := firstCell(m); b.refs[cell] == ref {
				return i, cell
			}
		}
		i = s.after(i)
	}
	panic("table: ref is not present")
}

func (s *segment) remove(hash uint64, ref uint32) {
	at, cell := s.locate(hash, ref)
	s.bucket(at).tags[cell], s.bucket(at).refs[cell] = 0, 0
	for i := s.home(positionOf(hash)); i != at; i = s.after(i) {
		s.bucket(i).passed--
	}
	s.count--
}

// roomFor returns how many buckets are about 60% full with count refs.
func roomFor(count int) int { return min(maxBuckets, (count+6)/7) }

// hashed is a ref on its way from one segment to another.
type hashed struct {
	hash uint64
	ref  uint32
}

// usualHashed is how far into an item its hash usually reads.
const usualHashed = 24

// appendHashed first touches a run of items, so that their cache misses overlap.
func (s *segment) appendHashed(all []hashed, owner Owner) []hashed {
	first := len(all)
	for i := range int(s.size) {
		for _, ref := range &s.bucket(i).refs {
			if ref != 0 {
				all = append(all, hashed{ref: ref})
			}
		}
	}
	var items [4 * cells][]byte
	for rest := all[first:]; len(rest) > 0; {
		run := rest[:min(len(rest), len(items))]
		for i := range run {
			items[i] = owner.Item(run[i].ref)
		}
		for i, item := range items[:len(run)] {
			if len(item) > 0 {
				run[i].hash = uint64(item[0] + item[min(len(item), usualHashed)-1])
			}
		}
		for i := range run {
			run[i].hash = owner.Hash(run[i].ref)
		}
		rest = rest[len(run):]
	}
	return all
}

// fill makes refs the segment's contents, in so many new buckets.
func (s *segment) fill(refs []hashed, buckets int) {
	s.setBuckets(make([]bucket, buckets))
	var used [maxBuckets]uint8 // Quicker than searching tags that were only just written.
	for _, r := range refs {
		i := s.home(positionOf(r.hash))
		for ; used[i] == cells; i = s.after(i) {
			s.bucket(i).passed++
		}
		s.bucket(i).tags[used[i]], s.bucket(i).refs[used[i]] = tagOf(r.hash), r.ref
		used[i]++
	}
	s.count = int32(len(refs))
}

func (s *segment) resize(owner Owner, extra int) {
	if s.count < 2*cells { // Most tables are tiny: spare them clearing the large buffer.
		var buffer [2 * cells]hashed
		s.fill(s.appendHashed(buffer[:0], owner), roomFor(int(s.count)+extra))
		return
	}
	var buffer [maxSegmentRefs]hashed
	s.fill(s.appendHashed(buffer[:0], owner), roomFor(int(s.count)+extra))
}
