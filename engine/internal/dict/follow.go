package dict

import "hash/maphash"

// NewFollowed returns an empty Dict for an owner that keeps refs across writes,
// as a sorted set does to order them. moved hears of each record that changes
// place, while both places are readable. It must not write to the Dict.
func NewFollowed(moved func(from, to Ref)) *Dict {
	d := New()
	d.moved = moved
	return d
}

// Insert adds a name that is missing, and returns its record. It moves no other.
func (d *Dict) Insert(name, value []byte) Ref {
	ref, _ := d.create(name, value, 0)
	d.index.Insert(maphash.Bytes(d.seed, name), uint32(ref), d)
	return ref
}

// Overwrite replaces a record's value with one of the same length. It moves nothing.
func (d *Dict) Overwrite(ref Ref, value []byte) {
	_, old := d.At(ref)
	copy(old, value)
}

// RemoveAll takes out several records, and only then moves any others.
func (d *Dict) RemoveAll(refs []Ref) {
	for _, ref := range refs {
		d.forget(ref)
		d.bury(ref)
	}
	for _, ref := range refs {
		if freed := d.chunks.items[ref.chunk()].bytes == nil; !freed {
			d.tidy(ref.chunk())
		}
	}
}
