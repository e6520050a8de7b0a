package str

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"

	"github.com/zeebo/xxh3"

	"github.com/brinkcache/brink/engine"
)

const comparisonUsage = "IFEQ value|IFNE value|IFDEQ digest|IFDNE digest"

var conditionCommands = []engine.Spec{
	{Name: "delifeq", Usage: "key value", Arity: 3, Flags: writes, Keys: engine.OneKey, Run: delIfEqual},
	{Name: "delex", Usage: "key [" + comparisonUsage + "]", Arity: -2, Flags: writes, Keys: engine.OneKey, Run: delEx},
	{Name: "digest", Usage: "key", Arity: 2, Flags: reads, Keys: engine.OneKey, Run: digest},
}

const digestLength = 16

const errDigestLength engine.Error = "ERR must be exactly 16 hexadecimal characters"

// digestOf returns a string's 64-bit XXH3 in hexadecimal, which clients also work out themselves.
func digestOf(k *engine.Key) []byte {
	var sum [digestLength / 2]byte
	binary.BigEndian.PutUint64(sum[:], xxh3.Hash(k.Bytes()))
	return hex.AppendEncode(k.Tx().Scratch(digestLength)[:0], sum[:])
}

func digest(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	k, err := tx.OpenAs(args[1], engine.TypeString)
	switch {
	case err != nil:
		return err
	case k.Exists():
		out.Bulk(digestOf(k))
	default:
		out.Null()
	}
	return nil
}

// admits reports whether a key meets the condition, if there is one.
func (o *options) admits(k *engine.Key) (bool, error) {
	switch {
	case !k.Exists():
		return !o.has(optionXX | optionIfEqual | optionIfDigestEqual), nil
	case o.has(comparisons|optionGet) && k.Type() != engine.TypeString:
		return false, engine.ErrWrongType
	case !o.has(comparisons):
		return !o.has(optionNX), nil
	case !o.has(digestComparisons):
		return bytes.Equal(k.Bytes(), o.operand) == o.has(optionIfEqual), nil
	case len(o.operand) != digestLength:
		return false, errDigestLength
	}
	return bytes.EqualFold(digestOf(k), o.operand) == o.has(optionIfDigestEqual), nil
}

func removeIf(k *engine.Key, condition options, out engine.Reply) error {
	admitted, err := condition.admits(k)
	if err == nil {
		out.Int(engine.OneIf(admitted && remove(k)))
	}
	return err
}

func delIfEqual(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	return removeIf(tx.Open(args[1]), options{given: optionIfEqual, operand: args[2]}, out)
}

func delEx(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	if len(args) != 2 && len(args) != 4 {
		return engine.ArityError("delex")
	}
	k := tx.Open(args[1])
	var condition options
	if len(args) == 4 && k.Exists() {
		if k.Type() != engine.TypeString {
			return engine.Error("ERR Key should be of string type if conditions are specified")
		}
		if condition = (options{given: optionNamed(args[2]), operand: args[3]}); !condition.has(comparisons) {
			return engine.Error("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE")
		}
	}
	return removeIf(k, condition, out)
}
