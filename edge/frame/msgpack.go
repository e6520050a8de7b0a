package frame

import (
	"encoding/binary"
	"math"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// This file spells calls, their answers and the common values without the library, whose
// reader and writer would cost more than the commands that they carry.

// These start a "call" and an "ok" frame: an array of three, and its name.
const (
	callStart = "\x93\xa4call"
	okStart   = "\x93\xa2ok"
)

// exactOK is the status OK between nodes: an extension of two bytes.
const exactOK = "\xd5\x02OK"

// CutCall reads a msgpack "call" frame from the start of a message, and appends its words.
// It returns a size of zero for any other frame, or a rare spelling: those are for a Decoder.
func CutCall(message []byte, words [][]byte) (id int64, all [][]byte, size int) {
	if len(message) < len(callStart)+2 || string(message[:len(callStart)]) != callStart {
		return 0, words, 0
	}
	at := len(callStart) + 1
	switch code := message[at-1]; {
	case code <= msgpcode.PosFixedNumHigh:
		id = int64(code)
	case code >= msgpcode.Uint8 && code <= msgpcode.Uint32:
		id, at = readUint(message, at, 1<<(code-msgpcode.Uint8))
	default:
		return 0, words, 0
	}
	if at >= len(message) || message[at] <= msgpcode.FixedArrayLow || message[at] > msgpcode.FixedArrayHigh {
		return 0, words, 0
	}
	count := message[at] & msgpcode.FixedArrayMask
	for all, at = words, at+1; count > 0 && at < len(message); count-- {
		start, end := textAt(message, at)
		if end == 0 {
			return 0, words, 0
		}
		all, at = append(all, message[start:end:end]), end
	}
	if count > 0 {
		return 0, words, 0
	}
	return id, all, at
}

// textAt returns where the bytes of a str or bin lie, or zeros if there is no whole one at this place.
func textAt(message []byte, at int) (start, end int) {
	var length int64
	switch code := message[at]; {
	case msgpcode.IsFixedString(code):
		length, start = int64(code&msgpcode.FixedStrMask), at+1
	case (code == msgpcode.Bin8 || code == msgpcode.Str8) && at+1 < len(message):
		length, start = int64(message[at+1]), at+2
	case code >= msgpcode.Bin8 && code <= msgpcode.Bin32:
		length, start = readUint(message, at+1, 1<<(code-msgpcode.Bin8))
	case code >= msgpcode.Str8 && code <= msgpcode.Str32:
		length, start = readUint(message, at+1, 1<<(code-msgpcode.Str8))
	default:
		return 0, 0
	}
	if length > int64(len(message)-start) {
		return 0, 0
	}
	return start, start + int(length)
}

// setCommon decodes the value that a message starts with, and returns its size: zero if it is of a rare kind, or broken.
func (c *cell) setCommon(message []byte) (size int) {
	if len(message) == 0 {
		return 0
	}
	switch code := message[0]; {
	case code <= msgpcode.PosFixedNumHigh:
		*c = cell{kind: kindInt, number: int64(code)}
	case msgpcode.IsFixedArray(code):
		*c = cell{kind: kindArray, number: int64(code & msgpcode.FixedArrayMask)}
	case code == msgpcode.Nil:
		*c = cell{kind: kindNull}
	case code == msgpcode.False || code == msgpcode.True:
		*c = cell{kind: kindBool, number: int64(code - msgpcode.False)}
	case code >= msgpcode.Uint8 && code <= msgpcode.Uint64:
		n, end := readUint(message, 1, 1<<(code-msgpcode.Uint8))
		if *c = (cell{kind: kindInt, number: n}); n < 0 || end > len(message) {
			return 0
		}
		return end
	case len(message) >= len(exactOK) && string(message[:len(exactOK)]) == exactOK:
		*c = cell{kind: kindStatus, text: message[2:len(exactOK):len(exactOK)]}
		return len(exactOK)
	default:
		start, end := textAt(message, 0)
		*c = cell{kind: kindText, text: message[start:end:end]}
		return end
	}
	return 1
}

// readUint returns a big-endian number and where it ends, which may be past the message.
func readUint(message []byte, at, size int) (n int64, end int) {
	for _, b := range message[at:min(at+size, len(message))] {
		n = n<<8 | int64(b)
	}
	return n, at + size
}

// appendSized appends a number after the first of three successive codes, for 8, 16 and 32 bits, that holds it.
func appendSized(data []byte, code8 byte, n uint32) []byte {
	switch {
	case n <= math.MaxUint8:
		return append(data, code8, byte(n))
	case n <= math.MaxUint16:
		return append(data, code8+1, byte(n>>8), byte(n))
	}
	return binary.BigEndian.AppendUint32(append(data, code8+2), n)
}
