package structlib

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/brinkcache/brink/scripts/lua"
)

const (
	// maxIntegerSize is the most bytes that i and I may ask for.
	maxIntegerSize = 32
	// nativeAlignment is what ! stands for without a number.
	nativeAlignment = 8
	// fieldFuel is the cost of one option of a format.
	fieldFuel = 20
)

type kind uint8

const (
	control    kind = iota // space < > !
	unknown                // Anything not listed here.
	signed                 // b h l i
	unsigned               // B H L I T
	float                  // f d
	padding                // x
	characters             // c
	terminated             // s
)

// A field is one option of a format.
type field struct {
	option byte
	kind   kind
	size   int // 0 if it depends on the data.
}

// A layout steps through a format. Sizes and byte order are those of a 64-bit little-endian machine.
type layout struct {
	s         *lua.State
	rest      []byte
	bigEndian bool
	alignment int
}

func newLayout(s *lua.State) layout {
	format := s.CheckBytes(1)
	s.Charge(len(format) / 8)
	if end := bytes.IndexByte(format, 0); end >= 0 {
		format = format[:end]
	}
	return layout{s: s, rest: format, alignment: 1}
}

func (l *layout) more() bool { return len(l.rest) > 0 }

func (l *layout) next() field {
	l.s.Charge(fieldFuel)
	f := field{option: l.rest[0]}
	l.rest = l.rest[1:]
	switch f.option {
	case 'b', 'B':
		f.size = 1
	case 'h', 'H':
		f.size = 2
	case 'l', 'L', 'T':
		f.size = 8
	case 'i', 'I':
		if f.size = l.number(4); f.size > maxIntegerSize {
			l.s.Errorf("integral size %d is larger than limit of %d", f.size, maxIntegerSize)
		}
	case 'f':
		return field{f.option, float, 4}
	case 'd':
		return field{f.option, float, 8}
	case 'x':
		return field{f.option, padding, 1}
	case 'c':
		return field{f.option, characters, l.number(1)}
	case 's':
		return field{f.option, terminated, 0}
	default:
		return field{f.option, l.control(f.option), 0}
	}
	if f.kind = unsigned; f.option >= 'a' {
		f.kind = signed
	}
	return f
}

func (l *layout) control(option byte) kind {
	switch option {
	case ' ':
	case '<', '>':
		l.bigEndian = option == '>'
	case '!':
		if l.alignment = l.number(nativeAlignment); bits.OnesCount(uint(l.alignment)) != 1 {
			l.s.Errorf("alignment %d is not a power of 2", l.alignment)
		}
	default:
		return unknown
	}
	return control
}

func (l *layout) refuse(f field) {
	l.s.ArgError(1, "invalid format option '"+string([]byte{f.option})+"'")
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isLetter(c byte) bool { return c-'a' < 26 || c-'A' < 26 }

// number reads the number after an option, if there is one.
func (l *layout) number(fallback int) int {
	if !l.more() || !isDigit(l.rest[0]) {
		return fallback
	}
	n := 0
	for ; l.more() && isDigit(l.rest[0]); l.rest = l.rest[1:] {
		l.s.Charge(1)
		if n = n*10 + int(l.rest[0]-'0'); n > math.MaxInt32 {
			l.s.Errorf("integral size overflow")
		}
	}
	return n
}

// gap returns the padding that goes before f at the given offset.
func (l *layout) gap(f field, offset int) int {
	if f.size == 0 || f.kind == characters {
		return 0
	}
	size := min(f.size, l.alignment)
	return (size - offset&(size-1)) & (size - 1)
}

// shift returns the position in a number of byte i of a field.
func (l *layout) shift(f field, i int) int {
	if l.bigEndian {
		i = f.size - 1 - i
	}
	return 8 * i
}
