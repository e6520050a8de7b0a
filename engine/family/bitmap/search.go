package bitmap

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/family/str"
)

// An interval is the inclusive range that BITCOUNT and BITPOS look at.
type interval struct {
	start, stop int64
	unit        int64 // in bits
}

func readInterval(args [][]byte) (in interval, err error) {
	in = interval{stop: math.MaxInt64, unit: 8}
	if len(args) > 3 {
		return in, engine.ErrSyntax
	}
	if len(args) > 0 {
		if in.start, err = arg.Int(args[0]); err != nil {
			return in, err
		}
	}
	if len(args) > 2 && !arg.Is(args[2], "byte") {
		if !arg.Is(args[2], "bit") {
			return in, engine.ErrSyntax
		}
		in.unit = 1
	}
	if len(args) > 1 {
		in.stop, err = arg.Int(args[1])
	}
	return in, err
}

// within returns the interval's bounds in bits.
func (in interval) within(value []byte) (first, end int64) {
	first, end = str.Span(in.start, in.stop, int64(len(value))*8/in.unit)
	return first * in.unit, end * in.unit
}

func bitCount(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	in, err := readInterval(args[2:])
	if err != nil {
		return err
	}
	k, err := tx.OpenAs(args[1], engine.TypeString)
	if err != nil {
		return err
	}
	value := k.Bytes()
	first, end := in.within(value)
	if first == end || in.start < 0 && in.start > in.stop {
		out.Int(0)
		return nil
	}
	value = value[first/8 : (end+7)/8]
	outside := bits.OnesCount8(value[0]>>(8-first%8)) + bits.OnesCount8(value[len(value)-1]<<(1+(end-1)%8))
	out.Int(countOnes(value) - int64(outside))
	return nil
}

func word(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

func countOnes(value []byte) (ones int64) {
	for ; len(value) >= 32; value = value[32:] {
		ones += int64(bits.OnesCount64(word(value)) + bits.OnesCount64(word(value[8:])) +
			bits.OnesCount64(word(value[16:])) + bits.OnesCount64(word(value[24:])))
	}
	for _, b := range value {
		ones += int64(bits.OnesCount8(b))
	}
	return ones
}

func bitPos(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	bit, err := arg.Int(args[2])
	if err != nil {
		return err
	}
	if bit != 0 && bit != 1 {
		return engine.Error("ERR The bit argument must be 1 or 0.")
	}
	in, err := readInterval(args[3:])
	if err != nil {
		return err
	}
	k, err := tx.OpenAs(args[1], engine.TypeString)
	if err != nil {
		return err
	}
	first, end := in.within(k.Bytes())
	position := find(k.Bytes(), bit, first, end)
	// Unless the search has an end, it finds the zeros past the string's.
	if openEnded := len(args) < 5 && first < end || !k.Exists(); position == end && (bit == 1 || !openEnded) {
		position = -1
	}
	out.Int(position)
	return nil
}

// find returns the first position from first on that has the bit, or end.
func find(value []byte, bit, first, end int64) int64 {
	if first == end {
		return end
	}
	others := uint64(bit - 1) // a word without the bit
	rest := value[first/8 : (end+7)/8]
	found := (rest[0] ^ byte(others)) & (0xff >> (first % 8))
	for found == 0 && len(rest) > 1 {
		for rest = rest[1:]; len(rest) > 16 && (word(rest)^others)|(word(rest[8:])^others) == 0; {
			rest = rest[16:]
		}
		found = rest[0] ^ byte(others)
	}
	return min(end, ((end+7)/8-int64(len(rest)))*8+int64(bits.LeadingZeros8(found)))
}
