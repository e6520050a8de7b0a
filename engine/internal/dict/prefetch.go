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
	const usualSize = 32
	r := d.record(ref)
	return uint32(r[0]) + uint32(r[min(len(r), usualSize)-1])
}
