package table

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
type segment struct {
	buckets []bucket
	count   int32
	depth   uint8
}

func (s *segment) home(position uint32) int {
	return int(uint64(position<<s.depth) * uint64(len(s.buckets)) >> 32)
}

func (s *segment) after(i int) int {
	if i+1 == len(s.buckets) {
		return 0
	}
	return i + 1
}

func (s *segment) before(i int) int {
	if i == 0 {
		return len(s.buckets) - 1
	}
	return i - 1
}

func (s *segment) full() bool { return int(s.count) >= len(s.buckets)*maxLoadHalves/2 }

func (s *segment) insert(hash uint64, ref uint32) {
	for i := s.home(positionOf(hash)); ; i = s.after(i) {
		b := &s.buckets[i]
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
	for range s.buckets {
		b := &s.buckets[i]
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
	s.buckets[at].tags[cell], s.buckets[at].refs[cell] = 0, 0
	for i := s.home(positionOf(hash)); i != at; i = s.after(i) {
		s.buckets[i].passed--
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

// appendHashed first touches every item, so that the cache misses overlap.
func (s *segment) appendHashed(all []hashed, owner Owner) []hashed {
	first := len(all)
	for i := range s.buckets {
		for _, ref := range &s.buckets[i].refs {
			if ref != 0 {
				all = append(all, hashed{ref: ref})
			}
		}
	}
	added := all[first:]
	for i := range added {
		added[i].hash = uint64(owner.Touch(added[i].ref))
	}
	for i := range added {
		added[i].hash = owner.Hash(added[i].ref)
	}
	return all
}

// fill makes refs the segment's contents, in so many new buckets.
func (s *segment) fill(refs []hashed, buckets int) {
	s.buckets = make([]bucket, buckets)
	var used [maxBuckets]uint8 // Quicker than searching tags that were only just written.
	for _, r := range refs {
		i := s.home(positionOf(r.hash))
		for ; used[i] == cells; i = s.after(i) {
			s.buckets[i].passed++
		}
		s.buckets[i].tags[used[i]], s.buckets[i].refs[used[i]] = tagOf(r.hash), r.ref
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
