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

// ParseFloat reads what C's strtod does, but refuses spaces, NaN, and values out of range.
func ParseFloat(text []byte) (float64, bool) {
	if n, ok := ParseInt(text); ok {
		return float64(n), true
	}
	value, err := Strtod(text)
	return value, err == nil && !math.IsNaN(value)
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

// AppendFloat appends the shortest text that reads back as value, in the
// notation that Redis picks for scores.
func AppendFloat(dst []byte, value float64) []byte {
	switch n := int64(value); {
	case math.Abs(value) <= 1<<62 && float64(n) == value && (n != 0 || !math.Signbit(value)):
		return strconv.AppendInt(dst, n, 10)
	case math.IsNaN(value):
		return append(dst, "nan"...)
	case math.IsInf(value, 1):
		return append(dst, "inf"...)
	case math.IsInf(value, -1):
		return append(dst, "-inf"...)
	case value == 0 || math.Abs(value) >= 1e-3 && math.Abs(value) < 1e9:
		if plain := strconv.AppendFloat(dst, value, 'f', -1, 64); math.Abs(value) < 1e4 || decimals(plain[len(dst):]) < 7 {
			return plain
		}
	}
	return appendUnusual(dst, value)
}

func decimals(text []byte) int { return len(text) - 1 - bytes.IndexByte(text, '.') }

// appendUnusual chooses between plain and scientific notation by how many
// zeros or decimals the plain one would have.
func appendUnusual(dst []byte, value float64) []byte {
	var buffer [MaxFloatLength]byte
	mantissa, power, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], value, 'e', -1, 64), []byte("e"))
	exponent, _ := strconv.Atoi(string(power))
	digits := len(mantissa) - bytes.Count(mantissa, []byte("-")) - bytes.Count(mantissa, []byte("."))
	zeros := exponent + 1 - digits // after the last digit; negative for decimals
	if zeros >= 0 && zeros < 8 || zeros < 0 && (zeros > -7 || max(exponent, -exponent) < 4) {
		return strconv.AppendFloat(dst, value, 'f', -1, 64)
	}
	dst = append(append(dst, mantissa...), 'e', power[0])
	return strconv.AppendInt(dst, int64(max(exponent, -exponent)), 10)
}
