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
		{Name: "pfcount", Usage: "key [key ...]", Arity: -2, Flags: engine.ReadOnly, Keys: engine.AllKeys, Run: pfCount},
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

// check accepts a key that is missing, or holds a well-formed HyperLogLog.
func check(k *engine.Key) error {
	switch value := k.Bytes(); {
	case !k.Exists():
	case k.Type() != engine.TypeString:
		return engine.ErrWrongType
	case len(value) < headerSize, !bytes.HasPrefix(value, []byte(magic)), value[encodingAt] > encodingSparse,
		isDense(value) && len(value) != headerSize+denseSize:
		return errNotHLL
	case !isDense(value) && !sparse(value[headerSize:]).complete():
		return errCorrupted
	}
	return nil
}

func isDense(value []byte) bool { return value[encodingAt] == encodingDense }

func pfAdd(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	k := tx.Open(args[1])
	if err := check(k); err != nil {
		return err
	}
	changed := add(k, args[2:])
	if changed {
		k.Notify(engine.EventString, "pfadd")
	}
	out.Int(engine.OneIf(changed))
	return nil
}

func pfCount(tx *engine.Tx, args [][]byte, out engine.Reply) (err error) {
	var count int64
	if len(args) == 2 {
		count, err = countOne(tx.Open(args[1]))
	} else {
		count, err = countUnion(tx, args[1:])
	}
	if err == nil {
		out.Int(count)
	}
	return err
}

// countOne remembers its result beside the key. Redis keeps it in the header,
// but that would make PFCOUNT a write, which a replica or an edge cannot run.
func countOne(k *engine.Key) (int64, error) {
	if count, ok := k.Recall(); ok {
		return count, nil
	}
	if err := check(k); err != nil || !k.Exists() {
		return 0, err
	}
	value := k.Bytes()
	if value[staleAt]&staleBit == 0 {
		return int64(binary.LittleEndian.Uint64(value[countAt:])), nil
	}
	count, err := histogramOf(value).estimate()
	if err == nil {
		k.Remember(count)
	}
	return count, err
}

func countUnion(tx *engine.Tx, names [][]byte) (int64, error) {
	var union registers
	if _, err := union.mergeKeys(tx, names); err != nil {
		return 0, err
	}
	return union.histogram().estimate()
}

func pfMerge(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	var union registers
	anyDense, err := union.mergeKeys(tx, args[1:])
	if err != nil {
		return err
	}
	k := tx.Open(args[1])
	merged := union.encode(tx, anyDense)
	if err := k.Afford(len(merged)); err != nil {
		return err
	}
	k.SetString(merged, k.Deadline())
	k.Notify(engine.EventString, "pfadd")
	out.Status("OK")
	return nil
}
