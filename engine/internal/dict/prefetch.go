package dict

import "hash/maphash"

// These are the steps of a lookup, for a caller that overlaps the cache misses
// of several. What the Touch methods return means nothing, but must be used
// for their loads to happen.

// HashOf returns the hash by which a name is found.
func (d *Dict) HashOf(name []byte) uint64 { return maphash.Bytes(d.seed, name) }

// TouchBucket loads the part of the index that a hash leads to.
func (d *Dict) TouchBucket(hash uint64) uint32 { return d.index.Touch(hash) }

// Guess returns the record that a hash most likely leads to, or zero.
func (d *Dict) Guess(hash uint64) Ref { return Ref(d.index.Guess(hash)) }

// TouchRecord loads the start of a record, unless ref is zero.
func (d *Dict) TouchRecord(ref Ref) uint32 {
	if ref == 0 {
		return 0
	}
	first, last := d.usualEnds(ref)
	return uint32(*first) + uint32(*last)
}

// usualEnds returns a record's first byte, and its last if it is of the usual size.
func (d *Dict) usualEnds(ref Ref) (first, last *byte) {
	const usualSize = 32
	r := d.record(ref)
	return &r[0], &r[min(len(r), usualSize)-1]
}

const (
	// Batch is how many lookups are worth overlapping.
	Batch = 64
	// cachedNames are few enough to stay in the processor's cache while in use.
	cachedNames = 4096
)

// Preload brings up to Batch records into the processor's cache at once, unless they will be there anyway.
func (d *Dict) Preload(refs []Ref) {
	if len(refs) < 2 || d.Len() <= cachedNames {
		return
	}
	var ends [2 * Batch]*byte
	count := 0
	for _, ref := range refs {
		if ref != 0 {
			ends[count], ends[count+1] = d.usualEnds(ref)
			count += 2
		}
	}
	var touched byte
	for _, end := range ends[:count] { // The shorter a loop, the more of its loads are in flight.
		touched += *end
	}
	d.touched += uint32(touched)
}

// Sift keeps, in place, those of up to Batch names that are present, or else those that are not.
func (d *Dict) Sift(names [][]byte, present bool) (kept [][]byte) {
	var hashes [Batch]uint64
	for i, name := range names {
		hashes[i] = d.HashOf(name)
	}
	if d.Len() > cachedNames {
		var guesses [Batch]Ref
		for _, hash := range hashes[:len(names)] {
			d.touched += d.TouchBucket(hash)
		}
		for i, hash := range hashes[:len(names)] {
			guesses[i] = d.Guess(hash)
		}
		d.Preload(guesses[:len(names)])
	}
	kept = names[:0]
	for i, name := range names {
		if (d.find(hashes[i], name) != 0) == present {
			kept = append(kept, name)
		}
	}
	return kept
}
