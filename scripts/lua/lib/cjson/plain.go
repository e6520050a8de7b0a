package cjson

import (
	"encoding/binary"
	"math/bits"
)

// Strings are searched a word at a time. A test of a word sets the top bit of the
// first byte that passes it, and perhaps of later ones, and leaves the other bits undefined.

const (
	// stride is the most bytes of a string that are searched between two charges.
	stride = 1 << 10

	wordSize = 8
	lowBits  = 0x0101010101010101
	topBits  = 0x80 * lowBits
)

func below(word uint64, c byte) uint64 { return (word - uint64(c)*lowBits) &^ word }

func equal(word uint64, c byte) uint64 { return below(word^uint64(c)*lowBits, 1) }

// wordAt returns the word at an offset of text. Its bytes past the end of text are undefined.
func wordAt(text []byte, at int) uint64 {
	if at+wordSize <= cap(text) {
		return binary.LittleEndian.Uint64(text[at : at+wordSize : at+wordSize])
	}
	var last [wordSize]byte
	copy(last[:], text[at:])
	return binary.LittleEndian.Uint64(last[:])
}

// endsRun tests for a quote, a backslash or a zero.
func endsRun(word uint64) uint64 { return below(word, 1) | equal(word, '"') | equal(word, '\\') }

// before returns the number of bytes before the first that passed a test.
func before(passed uint64) int { return bits.TrailingZeros64(passed&topBits) / 8 }

// plainInput returns how many bytes of text come before the end of a run.
func plainInput(text []byte) int {
	for at := 0; at < len(text); at += wordSize {
		if passed := endsRun(wordAt(text, at)); passed&topBits != 0 {
			return min(at+before(passed), len(text))
		}
	}
	return len(text)
}

// appendEscaped appends text as it stands in a string. There must be room for escapedSize.
func appendEscaped(out, text []byte) []byte {
	for at := 0; at < len(text); {
		word := wordAt(text, at)
		special := below(word, ' ') | equal(word, '"') | equal(word, '\\') | equal(word, '/') | equal(word, 0x7F)
		plain := min(before(special), len(text)-at)
		binary.LittleEndian.PutUint64(out[len(out):len(out)+wordSize], word)
		out, at = out[:len(out)+plain], at+plain
		if plain < wordSize && at < len(text) {
			out, at = appendEscape(out, text[at]), at+1
		}
	}
	return out
}

func escapedSize(text []byte) int { return len(text)*unitSize + wordSize }
