package engine

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// A payload is effects that leave the node, as in DUMP:
//
//	+---------+---------+---------+----------------------------------+
//	| "BRINK" | version | effects | xxhash of all before, low first  |
//	|    5    |    1    |         |                8                 |
//	+---------+---------+---------+----------------------------------+
const (
	payloadMagic   = "BRINK"
	payloadVersion = 1
	payloadHeader  = len(payloadMagic) + 1
	checksumSize   = 8
)

const (
	errDamaged Error = "ERR DUMP payload version or checksum are wrong"
	errForeign Error = errDamaged + ": it is not in Brink's format, and RESTORE takes only what Brink's DUMP gives"
)

// Seal makes a payload of the effects.
func (e Effects) Seal() []byte {
	payload := slices.Concat([]byte(payloadMagic), []byte{payloadVersion}, e, make([]byte, checksumSize))
	end := len(payload) - checksumSize
	binary.LittleEndian.PutUint64(payload[end:], xxhash.Sum64(payload[:end]))
	return payload
}

// Unseal returns a view of a payload's effects. Anyone can forge them.
func Unseal(payload []byte) (Effects, error) {
	end := len(payload) - checksumSize
	switch {
	case !bytes.HasPrefix(payload, []byte(payloadMagic)):
		return nil, errForeign
	case end < payloadHeader, payload[payloadHeader-1] != payloadVersion,
		binary.LittleEndian.Uint64(payload[end:]) != xxhash.Sum64(payload[:end]):
		return nil, errDamaged
	}
	return payload[payloadHeader:end], nil
}
