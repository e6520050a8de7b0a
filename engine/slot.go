package engine

import (
	"bytes"
	"encoding/binary"
)

// Slots is the number of slots in a space, as in Redis Cluster.
const Slots = 16384

// A Slot is one of the parts into which keys are divided.
type Slot uint16

// SlotOf returns the slot of a key: that of its hash tag, if it has one.
func SlotOf(key []byte) Slot {
	crc, braced := crc16(key)
	if braced {
		if tag, ok := hashTag(key); ok {
			crc, _ = crc16(tag)
		}
	}
	return Slot(crc % Slots)
}

// PatternSlot returns the slot of all keys that match a glob pattern, if the
// pattern's literal beginning settles it.
func PatternSlot(pattern []byte) (Slot, bool) {
	end := bytes.IndexAny(pattern, `*?[\`)
	if end < 0 {
		return SlotOf(pattern), true
	}
	_, tagged := hashTag(pattern[:end])
	return SlotOf(pattern[:end]), tagged
}

// hashTag returns what lies between the first { and the next }, unless that is empty.
func hashTag(key []byte) ([]byte, bool) {
	open := bytes.IndexByte(key, '{')
	if open < 0 {
		return nil, false
	}
	length := bytes.IndexByte(key[open+1:], '}')
	if length <= 0 {
		return nil, false
	}
	return key[open+1:][:length], true
}

// crcTables[n][b] is the CRC of the byte b followed by n zero bytes.
var crcTables = func() (tables [8][256]uint16) {
	const xmodemPolynomial = 0x1021
	for b := range 256 {
		crc := uint16(b) << 8
		for n := range tables {
			for range 8 {
				crc = crc<<1 ^ (crc>>15)*xmodemPolynomial
			}
			tables[n][b] = crc
		}
	}
	return tables
}()

// crc16 takes eight bytes a step, because a step must wait for the one before.
// It also reports whether it passed an opening brace, which spares most keys a search for one.
func crc16(data []byte) (crc uint16, braced bool) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	// Zeros in front change nothing, so the odd bytes go first, at the end of a word.
	var word, braces uint64
	at := (uint(len(data))+7)%8 + 1
	if len(data) >= 8 {
		word = binary.LittleEndian.Uint64(data) << ((64 - 8*at) % 64)
	} else {
		for _, b := range data {
			word = word>>8 | uint64(b)<<56
		}
	}
	for t := &crcTables; ; at += 8 {
		braces |= ((word ^ '{'*ones) - ones) &^ word
		crc = t[5][byte(word>>16)] ^ t[4][byte(word>>24)] ^ t[3][byte(word>>32)] ^ t[2][byte(word>>40)] ^ t[1][byte(word>>48)] ^ t[0][word>>56] ^
			t[7][byte(word)^byte(crc>>8)] ^ t[6][byte(word>>8)^byte(crc)]
		if at >= uint(len(data)) {
			return crc, braces&tops != 0
		}
		word = binary.LittleEndian.Uint64(data[at : at+8])
	}
}
