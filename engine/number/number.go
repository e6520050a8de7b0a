// Package number reads and writes numbers exactly as Redis does.
package number

import (
	"bytes"
	"errors"
	"math"
	"strconv"
)

// ParseInt reads the canonical decimal form of an int64: no spaces, plus sign or leading zeros.
func ParseInt(text []byte) (int64, bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	const maxDigits = 19
	if len(text) == 0 || len(text) > maxDigits || text[0] == '0' && (negative || len(text) > 1) {
		return 0, false
	}
	var magnitude uint64
	for _, c := range text {
		if c -= '0'; c > 9 {
			return 0, false
		}
		magnitude = magnitude*10 + uint64(c)
	}
	if negative {
		return -int64(magnitude), magnitude <= 1<<63
	}
	return int64(magnitude), magnitude < 1<<63
}

// ParseFloat reads a decimal number or an infinity. It refuses spaces, NaN, and values out of range.
func ParseFloat(text []byte) (float64, bool) {
	if value, ok := ParseShort(text); ok {
		return value, true
	}
	value, err := Strtod(text)
	return value, err == nil && !math.IsNaN(value) && bytes.IndexByte(text, 'x') < 0 && bytes.IndexByte(text, 'X') < 0
}

// ParseShort reads the usual number: digits, perhaps with a minus sign and a
// point. Text that it refuses may still be a number.
func ParseShort(text []byte) (float64, bool) {
	const maxLength, maxExact = 19, 1 << 53
	sign := 1.0
	if len(text) > 0 && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	if len(text) == 0 || len(text) > maxLength {
		return 0, false
	}
	var digits uint64
	point := 0
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			digits = digits*10 + uint64(c-'0')
		case c == '.' && point == 0 && i > 0:
			point = i
		default:
			return 0, false
		}
	}
	if point == 0 {
		return sign * float64(digits), true
	}
	scale := math.Pow10(len(text) - 1 - point)
	if digits <= maxExact { // Both are exact, so the result is rounded once.
		return sign * float64(digits) / scale, true
	}
	x := quotient(false, wide{0, digits}, uint64(scale))
	if x.mantissa<<53 == topBit { // It looks halfway between two doubles, but may have been rounded to there.
		return 0, false
	}
	return sign * math.Ldexp(float64(x.mantissa), int(x.exponent)), true
}

// Strtod reads the whole of text as C's strtod does, but takes no leading
// space. Out of range, it returns an infinity or zero with strconv.ErrRange.
func Strtod(text []byte) (float64, error) {
	mantissa := bytes.TrimLeft(text, "+-")
	exponentMarks := "eE"
	if len(mantissa) > 1 && mantissa[0] == '0' && mantissa[1]|0x20 == 'x' {
		if bytes.IndexByte(text, '_') >= 0 {
			return 0, strconv.ErrSyntax
		}
		if exponentMarks = "pP"; !bytes.ContainsAny(text, exponentMarks) {
			text = append(text[:len(text):len(text)], "p0"...) // Go insists on an exponent.
		}
	}
	value, err := strconv.ParseFloat(string(text), 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return value, strconv.ErrRange
	case err != nil || bytes.IndexByte(text, '_') >= 0:
		return 0, strconv.ErrSyntax
	case value == 0:
		if end := bytes.IndexAny(mantissa, exponentMarks); end >= 0 {
			mantissa = mantissa[:end]
		}
		if len(bytes.Trim(mantissa, "0.xX")) > 0 {
			return value, strconv.ErrRange
		}
	}
	return value, nil
}

// MaxFloatLength is enough room for AppendFloat.
const MaxFloatLength = 32

// AppendFloat appends text that reads back as value, in the digits and the
// notation that Redis picks for scores.
func AppendFloat(dst []byte, value float64) []byte {
	if n := int64(value); n > 0 && n <= 1<<62 && float64(n) == value {
		return AppendUint(dst, uint64(n))
	}
	return appendOtherFloat(dst, value)
}

func appendOtherFloat(dst []byte, value float64) []byte {
	if math.IsNaN(value) {
		return append(dst, "nan"...)
	}
	if math.Signbit(value) {
		dst, value = append(dst, '-'), -value
	}
	switch {
	case value <= 1<<62 && float64(int64(value)) == value:
		return AppendUint(dst, uint64(value))
	case math.IsInf(value, 1):
		return append(dst, "inf"...)
	}
	const zeros = "0000000" // as many as plain notation pads with
	start := len(dst)
	digits, power := decimalOf(value)
	dst = AppendUint(dst, digits)
	count := len(dst) - start
	switch exponent := count + power - 1; {
	case power >= 0 && power <= len(zeros):
		return append(dst, zeros[:power]...)
	case power >= 0 || power <= -len(zeros) && max(exponent, -exponent) > 3:
		if count > 1 {
			dst = insert(dst, start+1, ".")
		}
		if dst = append(dst, 'e'); exponent >= 0 {
			dst = append(dst, '+')
		}
		return AppendInt(dst, int64(exponent))
	case exponent >= 0:
		return insert(dst, start+exponent+1, ".")
	default:
		return insert(dst, start, ("0." + zeros)[:1-exponent])
	}
}

func insert(text []byte, at int, more string) []byte {
	text = append(text, more...)
	copy(text[at+len(more):], text[at:])
	copy(text[at:], more)
	return text
}
