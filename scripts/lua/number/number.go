// Package number holds Lua 5.1's rules for numbers: their text form, the text that
// converts to one, and the operators that differ from Go's.
package number

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"github.com/brinkcache/brink/engine/number"
)

const (
	// digits is the precision of the text form.
	digits = 14
	// MaxText is room enough for the text form of any number.
	MaxText = 24
	// PlainBelow bounds the integers that print as plain digits.
	PlainBelow = 1e14
	// ExactDigits is the most decimal digits that always fit a float64 exactly.
	ExactDigits = 15
)

// Append appends f as C's "%.14g" prints it.
func Append(dst []byte, f float64) []byte {
	switch magnitude := math.Abs(f); {
	case f == math.Trunc(f) && magnitude < PlainBelow && f != 0:
		return number.AppendInt(dst, int64(f))
	case magnitude >= 0.01 && magnitude < PlainBelow/10: // It has a point, and no exponent.
		places := digits + 1
		for power := 1.0; 10*magnitude >= power; power *= 10 {
			places--
		}
		if f < 0 {
			dst = append(dst, '-')
		}
		return bytes.TrimSuffix(bytes.TrimRight(AppendFixed(dst, magnitude, places), "0"), []byte("."))
	case math.IsNaN(f) || math.IsInf(f, 0):
		if math.Signbit(f) {
			dst = append(dst, '-')
		}
		if math.IsNaN(f) {
			return append(dst, "nan"...)
		}
		return append(dst, "inf"...)
	}
	return strconv.AppendFloat(dst, f, 'g', digits, 64)
}

// AppendFixed appends a finite f that is not negative as C's "%.*f" prints it.
func AppendFixed(dst []byte, f float64, places int) []byte {
	// Rounding in the multiplication may land on a half but cannot pass one, so only then is the answer in doubt.
	scale := math.Pow10(places)
	scaled := float64(f * scale)
	nearest := math.RoundToEven(scaled)
	if places > ExactDigits || scaled >= 1<<52 || math.Abs(scaled-nearest) == 0.5 {
		return strconv.AppendFloat(dst, f, 'f', places, 64)
	}
	n, unit := uint64(nearest), uint64(scale)
	if dst = number.AppendUint(dst, n/unit); places == 0 {
		return dst
	}
	point := len(dst)
	dst = number.AppendUint(dst, unit+n%unit) // The leading 1 keeps the zeros after it.
	dst[point] = '.'
	return dst
}

// Parse converts text as tonumber does: what C's strtod accepts, with space around it.
func Parse(text []byte) (float64, bool) {
	if f, ok := number.ParseShort(text); ok {
		return f, true
	}
	text = Trim(text)
	sign := 1.0
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		if text[0] == '-' {
			sign = -1
		}
		text = text[1:]
	}
	// Go alone allows underscores, and would take a second sign.
	if len(text) == 0 || text[0] == '-' || text[0] == '+' || bytes.IndexByte(text, '_') >= 0 {
		return 0, false
	}
	if first := text[0] | 0x20; first >= 'a' && first != 'i' && first != 'n' {
		return 0, false // Spares most words the cost of an error value.
	}
	if len(text) > 2 && text[1]|0x20 == 'x' && !bytes.ContainsAny(text, "pP") {
		text = append(text[:len(text):len(text)], "p0"...) // Go requires the exponent.
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, false
	}
	if math.IsNaN(f) {
		f = math.Float64frombits(0x7FF8 << 48)
	}
	return math.Copysign(f, sign), true
}

// Trim returns the part of text that C's conversions look at: up to a NUL, without space around it.
func Trim(text []byte) []byte {
	text, _, _ = bytes.Cut(text, []byte{0})
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

func isSpace(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

// Remainder is C's fmod, whose result has the sign of a.
func Remainder(a, b float64) float64 {
	// Go's takes a step for each bit of the quotient.
	if x, y := Signed(a), Signed(b); float64(x) == a && float64(y) == b && y != 0 {
		return math.Copysign(float64(x%y), a)
	}
	return math.Mod(a, b)
}

// Pow is the ^ operator.
func Pow(a, b float64) float64 {
	// Go squares repeatedly, which drifts from the nearest float64 for large powers of ten.
	if a == 10 && b == math.Trunc(b) && math.Abs(b) > 22 && math.Abs(b) < 400 {
		f, _ := strconv.ParseFloat("1e"+strconv.Itoa(int(b)), 64) // Out of range yields 0 or Inf.
		return f
	}
	return Result(math.Pow(a, b), a, b)
}

// Result gives a NaN from Go's math package the sign that C would give it: that of a NaN
// among the operands, else negative. Lua prints the sign.
func Result(f, a, b float64) float64 {
	switch {
	case !math.IsNaN(f):
		return f
	case math.IsNaN(a):
		return a
	case math.IsNaN(b):
		return b
	}
	return math.Float64frombits(0xFFF8 << 48)
}
