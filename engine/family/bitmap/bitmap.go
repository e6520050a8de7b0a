// Package bitmap is the commands that treat a string as an array of bits. Bit 0
// is the highest bit of the first byte, and a string reads as zeros past its end.
package bitmap

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/family/str"
)

const (
	reads = engine.ReadOnly | engine.Fast
	grows = engine.Write | engine.DenyOOM
)

// Family returns the bitmap commands.
func Family() engine.Family {
	return engine.Family{Name: "bitmap", Commands: []engine.Spec{
		{Name: "getbit", Usage: "key offset", Arity: 3, Flags: reads, Keys: engine.OneKey, Run: getBit},
		{Name: "setbit", Usage: "key offset 0|1", Arity: 4, Flags: grows, Keys: engine.OneKey, Run: setBit},
		{Name: "bitcount", Usage: "key [start [end [BYTE|BIT]]]", Arity: -2, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: bitCount},
		{Name: "bitpos", Usage: "key 0|1 [start [end [BYTE|BIT]]]", Arity: -3, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: bitPos},
		{
			Name: "bitop", Usage: "AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE destination key [key ...]",
			Arity: -4, Flags: grows, Keys: engine.KeyRange{First: 2, Last: -1, Step: 1}, Run: bitOp,
		},
		{
			Name: "bitfield", Usage: "key [GET type offset|SET type offset value|INCRBY type offset increment|OVERFLOW WRAP|SAT|FAIL ...]",
			Arity: -2, Flags: grows, Keys: engine.OneKey, Run: bitField,
		},
		{Name: "bitfield_ro", Usage: "key [GET type offset ...]", Arity: -2, Flags: reads, Keys: engine.OneKey, Run: bitField},
	}}
}

// maxBits is how many bits the longest string has.
const maxBits = str.MaxLength * 8

const (
	errOffset engine.Error = "ERR bit offset is not an integer or out of range"
	errBit    engine.Error = "ERR bit is not an integer or out of range"
)

func readOffset(text []byte) (int64, error) { return arg.IntInOr(text, 0, maxBits-1, errOffset) }

func bitAt(value []byte, offset int64) int64 {
	if offset/8 >= int64(len(value)) {
		return 0
	}
	return int64(value[offset/8] >> (7 - offset%8) & 1)
}

func getBit(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	offset, err := readOffset(args[2])
	if err != nil {
		return err
	}
	k, err := tx.OpenAs(args[1], engine.TypeString)
	if err == nil {
		out.Int(bitAt(k.Bytes(), offset))
	}
	return err
}

func setBit(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	offset, err := readOffset(args[2])
	if err != nil {
		return err
	}
	bit, err := arg.IntInOr(args[3], 0, 1, errBit)
	if err != nil {
		return err
	}
	k, err := tx.OpenAs(args[1], engine.TypeString)
	if err != nil {
		return err
	}
	old := bitAt(k.Bytes(), offset)
	if f := (field{offset: offset, width: 1}); bit != old || f.end() > len(k.Bytes()) {
		if err := k.AffordSplice(f.end()); err != nil {
			return err
		}
		f.write(k, bit)
		k.Notify(engine.EventString, "setbit")
	}
	out.Int(old)
	return nil
}
