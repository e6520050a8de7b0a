package cjson

import (
	"encoding/binary"
	"math/bits"
)

// Strings are searched a word at a time. A test of a word sets the top bit of the
// first byte that passes it, and perhaps of later ones, and leaves the other bits undefined.

const (
	// stride is the most bytes of a string that are searched between two charges.
	stride = 8 << 10

	wordSize = 8
	lowBits  = 0x0101010101010101
	topBits  = 0x80 * lowBits
)

func below(word uint64, c byte) uint64 { return (word - uint64(c)*lowBits) &^ word }

func equal(word uint64, c byte) uint64 { return below(word^uint64(c)*lowBits, 1) }

// firstWord returns the first bytes of text, followed by zeros if there are too few.
func firstWord(text []byte) (word uint64) {
	if len(text) >= wordSize {
		return binary.LittleEndian.Uint64(text)
	}
	for i, c := range text {
		word |= uint64(c) << (8 * i & 63)
	}
	return word
}

// plainInput returns how many bytes of text come before a quote, a backslash or a zero.
func plainInput(text []byte) int {
	for at := 0; ; at += wordSize {
		word := firstWord(text[at:])
		if found := (below(word, 1) | equal(word, '"') | equal(word, '\\')) & topBits; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
}

// plainOutput returns how many bytes of text come before one that needs an escape.
func plainOutput(text []byte) int {
	for at := 0; ; at += wordSize {
		word := firstWord(text[at:])
		found := below(word, ' ') | equal(word, '"') | equal(word, '\\') | equal(word, '/') | equal(word, 0x7F)
		if found &= topBits; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
}
