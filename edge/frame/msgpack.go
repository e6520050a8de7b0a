package frame

import (
	"encoding/binary"
	"math"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// This file spells calls and their answers without the library, whose
// reader and writer would cost more than the commands that they carry.

// These start a "call" and an "ok" frame: an array of three, and its name.
const (
	callStart = "\x93\xa4call"
	okStart   = "\x93\xa2ok"
)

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
		code, length := message[at], int64(0)
		switch at++; {
		case code >= msgpcode.FixedStrLow && code <= msgpcode.FixedStrHigh:
			length = int64(code & msgpcode.FixedStrMask)
		case code >= msgpcode.Bin8 && code <= msgpcode.Bin32:
			length, at = readUint(message, at, 1<<(code-msgpcode.Bin8))
		case code >= msgpcode.Str8 && code <= msgpcode.Str32:
			length, at = readUint(message, at, 1<<(code-msgpcode.Str8))
		default:
			return 0, words, 0
		}
		if length > int64(len(message)-at) {
			return 0, words, 0
		}
		end := at + int(length)
		all, at = append(all, message[at:end:end]), end
	}
	if count > 0 {
		return 0, words, 0
	}
	return id, all, at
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
