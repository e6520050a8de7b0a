package bitmap

import (
	"encoding/binary"
	"math"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family/str"
)

// A field is an integer of up to 64 bits, highest bit first, at any offset in a string.
type field struct {
	offset int64
	width  uint8
	signed bool
}

// A window is the bytes that a field can touch, from its first one on.
type window [9]byte

// end returns the length of the shortest string that holds the field.
func (f field) end() int { return int((f.offset + int64(f.width) + 7) / 8) }

func (f field) window(value []byte) (w window) {
	copy(w[:], value[min(int(f.offset/8), len(value)):])
	return w
}

func (f field) read(value []byte) int64 {
	w, skip := f.window(value), f.offset%8
	return f.fromTop(binary.BigEndian.Uint64(w[:])<<skip | uint64(w[8])>>(8-skip))
}

// fromTop returns the field's value, given a word that starts with its bits.
func (f field) fromTop(top uint64) int64 {
	if f.signed {
		return int64(top) >> (64 - f.width)
	}
	return int64(top >> (64 - f.width))
}

func (f field) toTop(n int64) uint64 { return uint64(n) << (64 - f.width) }

func (f field) write(k *engine.Key, n int64) {
	w, skip := f.window(k.Bytes()), f.offset%8
	mask, top := f.toTop(-1), f.toTop(n)
	binary.BigEndian.PutUint64(w[:], binary.BigEndian.Uint64(w[:])&^(mask>>skip)|top>>skip)
	w[8] = w[8]&^byte(mask<<(8-skip)) | byte(top<<(8-skip))
	first := int(f.offset / 8)
	str.Overwrite(k, first, w[:f.end()-first])
}

// An overflow says what to do with a value that does not fit its field.
type overflow uint8

const (
	wrap overflow = iota
	saturate
	fail
)

// sum adds any delta to a value that fits the field. ok is false if the policy refuses the result.
func (f field) sum(value, delta int64, policy overflow) (sum int64, ok bool) {
	lowest, highest := int64(0), f.fromTop(math.MaxUint64)
	if f.signed {
		lowest, highest = f.fromTop(1<<63), f.fromTop(math.MaxInt64)
	}
	// The distances to the limits can take all 64 bits.
	above, below := delta > 0 && uint64(delta) > uint64(highest-value), delta < 0 && uint64(-delta) > uint64(value-lowest)
	switch {
	case policy == saturate && above:
		return highest, true
	case policy == saturate && below:
		return lowest, true
	}
	return f.fromTop(f.toTop(value + delta)), policy != fail || !above && !below
}
