// Package hll is the HyperLogLog commands. A HyperLogLog is a string in Redis's
// format, with Redis's hash and estimator, so counts agree and values can be
// carried over with GET and SET:
//
//	+--------+----------+--------+------------------------------------+-----------+
//	| "HYLL" | encoding | unused | count; stale if its top bit is set | registers |
//	|   4    |    1     |   3    |            8, low first            |           |
//	+--------+----------+--------+------------------------------------+-----------+
package hll

import (
	"bytes"
	"encoding/binary"

	"github.com/brinkcache/brink/engine"
)

// Family returns the HyperLogLog commands.
func Family() engine.Family {
	const grows = engine.Write | engine.DenyOOM
	return engine.Family{Name: "hyperloglog", Commands: []engine.Spec{
		{Name: "pfadd", Usage: "key [element ...]", Arity: -2, Flags: grows | engine.Fast, Keys: engine.OneKey, Run: pfAdd},
		{Name: "pfcount", Usage: "key [key ...]", Arity: -2, Flags: engine.ReadOnly, Keys: engine.AllKeys, Run: newMemo().pfCount},
		{Name: "pfmerge", Usage: "destination [source ...]", Arity: -2, Flags: grows, Keys: engine.AllKeys, Run: pfMerge},
	}}
}

const (
	magic      = "HYLL"
	encodingAt = 4
	countAt    = 8
	headerSize = 16

	staleAt  = headerSize - 1
	staleBit = 0x80

	encodingDense  = 0
	encodingSparse = 1
)

const (
	errNotHLL    engine.Error = "WRONGTYPE Key is not a valid HyperLogLog string value."
	errCorrupted engine.Error = "INVALIDOBJ Corrupted HLL object detected"
)

// open returns a key that is missing, or holds a well-formed HyperLogLog.
func open(tx *engine.Tx, name []byte) (*engine.Key, error) {
	k, err := tx.OpenAs(name, engine.TypeString)
	if err != nil || !k.Exists() {
		return k, err
	}
	switch value := k.Bytes(); {
	case len(value) < headerSize, !bytes.HasPrefix(value, []byte(magic)), value[encodingAt] > encodingSparse,
		isDense(value) && len(value) != headerSize+denseSize:
		return nil, errNotHLL
	case !isDense(value) && !sparse(value[headerSize:]).complete():
		return nil, errCorrupted
	}
	return k, nil
}

func isDense(value []byte) bool { return value[encodingAt] == encodingDense }

func pfAdd(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	k, err := open(tx, args[1])
	if err != nil {
		return err
	}
	changed := add(k, args[2:])
	if changed {
		k.Notify(engine.EventString, "pfadd")
	}
	out.Int(engine.OneIf(changed))
	return nil
}

func (m *memo) pfCount(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	count, err := m.count(tx, args[1:])
	if err == nil {
		out.Int(count)
	}
	return err
}

func (m *memo) count(tx *engine.Tx, names [][]byte) (int64, error) {
	if len(names) > 1 {
		var union registers
		if _, err := union.mergeKeys(tx, names); err != nil {
			return 0, err
		}
		return union.histogram().estimate()
	}
	k, err := open(tx, names[0])
	if err != nil || !k.Exists() {
		return 0, err
	}
	value := k.Bytes()
	if value[staleAt]&staleBit == 0 {
		return int64(binary.LittleEndian.Uint64(value[countAt:])), nil
	}
	return m.estimate(value)
}

func pfMerge(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	var union registers
	anyDense, err := union.mergeKeys(tx, args[1:])
	if err != nil {
		return err
	}
	k := tx.Open(args[1])
	k.SetString(union.encode(tx, anyDense), k.Deadline())
	k.Notify(engine.EventString, "pfadd")
	out.Status("OK")
	return nil
}
