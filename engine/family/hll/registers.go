package hll

import (
	"encoding/binary"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

const (
	indexBits     = 14
	registerCount = 1 << indexBits
	maxRank       = 64 - indexBits + 1

	// Dense registers lie end to end, lowest bit first, so eight take six bytes.
	registerBits = 6
	registerMask = 1<<registerBits - 1
	denseSize    = registerCount * registerBits / 8

	eachByte = 0x0101010101010101
)

// registers are unpacked, a byte each.
type registers [registerCount]uint8

// spread moves eight registers, in the low six bytes of a word, to a byte each.
func spread(x uint64) uint64 {
	x = x&0xffffff | x<<8&0xffffff_00000000
	x = x&0x0fff_00000fff | x<<4&0x0fff0000_0fff0000
	return x&0x003f003f_003f003f | x<<2&0x3f003f00_3f003f00
}

// gather is the reverse of spread.
func gather(x uint64) uint64 {
	x = x&0x003f003f_003f003f | x&0x3f003f00_3f003f00>>2
	x = x&0x0fff_00000fff | x&0x0fff0000_0fff0000>>4
	return x&0xffffff | x&0xffffff_00000000>>8
}

// higher returns the greater of each pair of bytes, none of which is above 127.
func higher(x, y uint64) uint64 {
	xWins := (x | eachByte<<7 - y) >> 7 & eachByte * 0xff
	return x&xWins | y&^xWins
}

// merge raises the registers to those of a value that has passed check.
func (r *registers) merge(value []byte) {
	if !isDense(value) {
		sparse(value[headerSize:]).each(func(first, length int, rank uint8) {
			for i := first; rank > 0 && i < first+length; i++ {
				r[i] = max(r[i], rank)
			}
		})
		return
	}
	// Each load starts two bytes early, so that the last does not run past the end.
	for own, packed := r[:], value[headerSize-2:]; len(own) >= 8 && len(packed) >= 8; own, packed = own[8:], packed[registerBits:] {
		binary.LittleEndian.PutUint64(own, higher(binary.LittleEndian.Uint64(own), spread(binary.LittleEndian.Uint64(packed)>>16)))
	}
}

func (r *registers) mergeKeys(tx *engine.Tx, names [][]byte) (anyDense bool, err error) {
	if err := arg.CheckRepeats(tx, names); err != nil {
		return false, err
	}
	for _, name := range names {
		k := tx.Open(name)
		if err := check(k); err != nil {
			return false, err
		}
		if k.Exists() {
			r.merge(k.Bytes())
			anyDense = anyDense || isDense(k.Bytes())
		}
	}
	return anyDense, nil
}

// newHeader returns a header with a stale count, and room after it.
func newHeader(tx *engine.Tx, encoding byte, room int) []byte {
	header := tx.Scratch(headerSize + room)[:headerSize]
	clear(header[copy(header, magic):])
	header[encodingAt], header[staleAt] = encoding, staleBit
	return header
}

// encode returns a whole value, which is sparse if it may and can be.
func (r *registers) encode(tx *engine.Tx, dense bool) []byte {
	if !dense && slices.Max(r[:]) <= maxSparseRank {
		w := runWriter{out: newHeader(tx, encodingSparse, maxSparseSize)}
		for _, rank := range r {
			w = w.with(rank, 1)
		}
		if value := w.finish(); len(value) <= maxSparseSize {
			return value
		}
	}
	value := newHeader(tx, encodingDense, denseSize+2)
	for i := 0; i < registerCount; i += 8 {
		value = binary.LittleEndian.AppendUint64(value, gather(binary.LittleEndian.Uint64(r[i:])))[:len(value)+registerBits]
	}
	return value
}
