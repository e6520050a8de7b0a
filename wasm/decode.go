package wasm

import (
	"encoding/binary"
	"iter"

	"github.com/brinkcache/brink/wasm/internal/format"
)

// An instruction is an opcode followed by its immediates.
type instruction []byte

// instructions walks code that this package wrote.
func instructions(code []byte) iter.Seq[instruction] {
	return func(yield func(instruction) bool) {
		for len(code) > 0 {
			size := 1
			if code[0] == operators[constant].f64 {
				size += 8
			}
			for n := integerImmediates(code); n > 0; size++ {
				if code[size] < 0x80 {
					n--
				}
			}
			if !yield(code[:size]) {
				return
			}
			code = code[size:]
		}
	}
}

// integerImmediates returns how many variable-length integers follow the opcode that starts code.
func integerImmediates(code []byte) int {
	switch opcode := code[0]; opcode {
	case format.OpBlock, format.OpLoop, format.OpIf, format.OpBr, format.OpCall, format.OpReturnCall, format.OpRefNull,
		format.OpLocalGet, format.OpLocalSet, format.OpGlobalGet, format.OpGlobalSet, operators[constant].i32, operators[constant].i64:
		return 1
	case format.OpCallIndirect, format.OpReturnCallIndirect:
		return 2
	case format.OpMisc:
		if code[1] == format.MiscTableGrow {
			return 2
		}
		return 3
	default:
		if opcode >= format.OpFirstAccess && opcode <= format.OpLastAccess {
			return 2
		}
		return 0
	}
}

// unsigned returns immediate i, counted from 0.
func (in instruction) unsigned(i int) uint64 {
	n, size := binary.Uvarint(in[1:])
	if i > 0 {
		return in[size:].unsigned(i - 1)
	}
	return n
}

// signed returns the only immediate of an integer constant.
func (in instruction) signed() int64 {
	last := len(in) - 1
	n := int64(int8(in[last]<<1) >> 1)
	for i := last - 1; i > 0; i-- {
		n = n<<7 | int64(in[i]&0x7F)
	}
	return n
}
