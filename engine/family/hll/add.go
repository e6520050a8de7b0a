package hll

import (
	"encoding/binary"
	"math/bits"

	"github.com/brinkcache/brink/engine"
)

// add counts elements in a key that has passed check, and reports whether that changed it.
func add(k *engine.Key, elements [][]byte) (changed bool) {
	if changed = !k.Exists(); changed {
		empty := runWriter{out: newHeader(k.Tx(), encodingSparse, 2), length: registerCount}
		k.Pack(engine.TypeString, empty.finish())
	}
	for _, element := range elements {
		index, rank := place(element)
		changed = raise(k, index, rank) || changed
	}
	if !changed {
		return false
	}
	if last := k.Bytes()[staleAt]; last&staleBit == 0 {
		k.Splice(engine.TypeString, staleAt, 1, 1)[0] = last | staleBit
	}
	k.Record("pfadd", elements...)
	return true
}

// raise sets a register to rank, if it is lower, and reports whether it was.
func raise(k *engine.Key, index int, rank uint8) bool {
	if isDense(k.Bytes()) {
		return raiseDense(k, index, rank)
	}
	old := sparse(k.Bytes()[headerSize:])
	var buffer [maxEdit]byte
	from, to, edit := old.raised(buffer[:0], index, rank)
	if edit == nil {
		return false
	}
	if growth := len(edit) - (to - from); rank > maxSparseRank || growth > 0 && len(k.Bytes())+growth > maxSparseSize {
		makeDense(k)
		return raiseDense(k, index, rank)
	}
	copy(k.Splice(engine.TypeString, headerSize+from, to-from, len(edit)), edit)
	return true
}

func makeDense(k *engine.Key) {
	var all registers
	all.merge(k.Bytes())
	k.Pack(engine.TypeString, all.encode(k.Tx(), true))
}

func raiseDense(k *engine.Key, index int, rank uint8) bool {
	// Two bytes hold any register. The last one is read with the byte before it, as none follows.
	at := min(index*registerBits/8, denseSize-2)
	shift := index*registerBits - at*8
	pair := binary.LittleEndian.Uint16(k.Bytes()[headerSize+at:])
	if uint8(pair>>shift&registerMask) >= rank {
		return false
	}
	binary.LittleEndian.PutUint16(k.Splice(engine.TypeString, headerSize+at, 2, 2), pair&^(registerMask<<shift)|uint16(rank)<<shift)
	return true
}

// place returns an element's register, and its rank: where the first set bit is in the rest of its hash.
func place(element []byte) (index int, rank uint8) {
	hash := murmur64A(element)
	return int(hash % registerCount), uint8(1 + bits.TrailingZeros64(hash>>indexBits|1<<(maxRank-1)))
}

// murmur64A is Austin Appleby's MurmurHash64A, with Redis's seed.
func murmur64A(data []byte) uint64 {
	const seed, multiplier = 0xadc83b19, 0xc6a4a7935bd1e995
	fold := func(x uint64) uint64 { return x ^ x>>47 }
	hash := seed ^ uint64(len(data))*multiplier
	for ; len(data) >= 8; data = data[8:] {
		hash = (hash ^ fold(binary.LittleEndian.Uint64(data)*multiplier)*multiplier) * multiplier
	}
	if len(data) > 0 {
		for i, b := range data {
			hash ^= uint64(b) << (8 * i)
		}
		hash *= multiplier
	}
	return fold(fold(hash) * multiplier)
}
