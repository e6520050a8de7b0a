package engine

import "bytes"

// Slots is the number of slots in a space, as in Redis Cluster.
const Slots = 16384

// A Slot is one of the parts into which keys are divided.
type Slot uint16

// SlotOf returns the slot of a key: that of its hash tag, if it has one.
func SlotOf(key []byte) Slot {
	if tag, ok := hashTag(key); ok {
		key = tag
	}
	return Slot(crc16(key) % Slots)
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
func crc16(data []byte) (crc uint16) {
	t := &crcTables
	for ; len(data) >= 8; data = data[8:] {
		crc = t[7][data[0]^byte(crc>>8)] ^ t[6][data[1]^byte(crc)] ^
			t[5][data[2]] ^ t[4][data[3]] ^ t[3][data[4]] ^ t[2][data[5]] ^ t[1][data[6]] ^ t[0][data[7]]
	}
	for _, b := range data {
		crc = crc<<8 ^ t[0][b^byte(crc>>8)]
	}
	return crc
}
