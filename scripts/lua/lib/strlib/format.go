package strlib

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/scripts/lua/number"
)

const (
	// maxFlags and maxDigits are Lua's limits on a directive's flags, and on its width and precision.
	maxFlags  = 5
	maxDigits = 2
	// directiveRoom is enough for the widest field, the largest number as "%99.99f".
	directiveRoom = 512
	// directiveFuel is the cost of a directive, apart from the digits of a float.
	directiveFuel = 30
	// longString is the length from which "%s" copies a string whole, zero bytes included.
	longString = 100
	// defaultPrecision is that of C's floating-point conversions.
	defaultPrecision = 6
)

// A directive is one of C's printf conversions: %[flags][width][.precision]verb.
type directive struct {
	left, plus, space, alternate, zero bool

	width     int
	precision int // Negative if absent.
	verb      byte
}

func format(s *lua.State) int {
	rest, out, arg := s.CheckBytes(1), s.Buffer(), 1
	for {
		at := 0
		for at < len(rest) && rest[at] != '%' {
			at++
		}
		if s.Charge(directiveFuel + at); at == len(rest) {
			return s.Return(s.FinishBuffer(s.Append(out, rest)))
		}
		out = append(s.Reserve(out, at+directiveRoom), rest[:at]...)
		if rest = rest[at+1:]; len(rest) > 0 && rest[0] == '%' {
			out, rest = append(out, '%'), rest[1:]
			continue
		}
		if arg++; arg > s.NumArgs() {
			s.ArgError(arg, "no value")
		}
		var d directive
		rest = d.parse(s, rest)
		out = d.appendArg(s, out, arg)
	}
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// parse reads what follows a percent sign, and returns the text after it.
func (d *directive) parse(s *lua.State, text []byte) []byte {
	if d.precision = -1; len(text) > 0 && text[0] < 'A' {
		text = d.parseModifiers(s, text)
	}
	if len(text) == 0 {
		return nil
	}
	d.verb = text[0]
	return text[1:]
}

func (d *directive) parseModifiers(s *lua.State, text []byte) []byte {
	at := 0
	for at < len(text) && text[at] <= '0' && d.setFlag(text[at]) {
		if at++; at > maxFlags {
			s.Errorf("invalid format (repeated flags)")
		}
	}
	if d.width, at = readNumber(text, at); at < len(text) && text[at] == '.' {
		d.precision, at = readNumber(text, at+1)
	}
	if at < len(text) && isDigit(text[at]) {
		s.Errorf("invalid format (width or precision too long)")
	}
	return text[at:]
}

func (d *directive) setFlag(c byte) bool {
	switch c {
	case '-':
		d.left = true
	case '+':
		d.plus = true
	case ' ':
		d.space = true
	case '#':
		d.alternate = true
	case '0':
		d.zero = true
	default:
		return false
	}
	return true
}

func readNumber(text []byte, at int) (n, end int) {
	for end = at; end < min(at+maxDigits, len(text)) && isDigit(text[end]); end++ {
		n = n*10 + int(text[end]-'0')
	}
	return n, end
}

func (d *directive) appendArg(s *lua.State, out []byte, arg int) []byte {
	start := len(out)
	switch d.verb {
	case 'c':
		out = d.pad(append(out, byte(number.Signed(s.CheckNumber(arg)))), start, start, false)
		return out[:start+len(beforeZero(out[start:]))]
	case 'd', 'i':
		n := number.Signed(s.CheckNumber(arg))
		return d.appendInteger(d.appendSign(out, n < 0), start, uint64(max(n, -n)), 10)
	case 'u':
		return d.appendInteger(out, start, number.Unsigned(s.CheckNumber(arg)), 10)
	case 'o':
		return d.appendInteger(out, start, number.Unsigned(s.CheckNumber(arg)), 8)
	case 'x', 'X':
		n := number.Unsigned(s.CheckNumber(arg))
		if d.alternate && n != 0 {
			out = append(out, "0x"...)
		}
		return d.capitalize(d.appendInteger(out, start, n, 16), start)
	case 'e', 'E', 'f', 'g', 'G':
		out = d.capitalize(d.appendFloat(out, s.CheckNumber(arg)), start)
		s.Charge(10 * (len(out) - start))
		return out
	case 'q':
		return appendQuoted(s, out, s.CheckBytes(arg))
	case 's':
		text := s.CheckBytes(arg)
		if d.precision >= 0 {
			text = text[:min(d.precision, len(text))]
		} else if len(text) >= longString {
			return s.Append(out, text)
		}
		return d.pad(append(out, beforeZero(text)...), start, start, false)
	}
	s.Errorf("invalid option '%%%s' to 'format'", beforeZero([]byte{d.verb}))
	return nil
}

// beforeZero returns text as C sees it.
func beforeZero(text []byte) []byte {
	if i := bytes.IndexByte(text, 0); i >= 0 {
		return text[:i]
	}
	return text
}

func (d *directive) appendSign(out []byte, negative bool) []byte {
	switch {
	case negative:
		return append(out, '-')
	case d.plus:
		return append(out, '+')
	case d.space:
		return append(out, ' ')
	}
	return out
}

// appendInteger completes a field that begins at start with its sign or prefix.
func (d *directive) appendInteger(out []byte, start int, n uint64, base int) []byte {
	digits := len(out)
	if n != 0 || d.precision != 0 {
		out = strconv.AppendUint(out, n, base)
	}
	out = fill(out, digits, '0', d.precision-(len(out)-digits))
	if d.alternate && base == 8 && (len(out) == digits || out[digits] != '0') {
		out = fill(out, digits, '0', 1)
	}
	return d.pad(out, start, digits, d.zero && d.precision < 0)
}

func (d *directive) appendFloat(out []byte, f float64) []byte {
	start := len(out)
	out = d.appendSign(out, math.Signbit(f))
	digits := len(out)
	if f = math.Abs(f); math.IsNaN(f) || math.IsInf(f, 0) {
		return d.pad(number.Append(out, f), start, digits, false)
	}
	verb, precision := d.verb|('a'-'A'), d.precision
	if precision < 0 {
		precision = defaultPrecision
	}
	if verb == 'g' {
		if precision = max(precision, 1); d.alternate {
			verb, precision = keepingZeros(f, precision)
		}
	}
	if verb == 'f' {
		out = number.AppendFixed(out, f, precision)
	} else {
		out = strconv.AppendFloat(out, f, verb, precision, 64)
	}
	if d.alternate && precision == 0 {
		mantissa, _, _ := bytes.Cut(out[digits:], []byte("e"))
		out = fill(out, digits+len(mantissa), '.', 1)
	}
	return d.pad(out, start, digits, d.zero)
}

// keepingZeros returns the conversion that "%#g" stands for, given its significant digits.
func keepingZeros(f float64, digits int) (verb byte, precision int) {
	_, text, _ := strings.Cut(strconv.FormatFloat(f, 'e', digits-1, 64), "e")
	if exponent, _ := strconv.Atoi(text); exponent >= -4 && exponent < digits {
		return 'f', digits - 1 - exponent
	}
	return 'e', digits - 1
}

// capitalize puts the field at start into capitals if the verb is one.
func (d *directive) capitalize(out []byte, start int) []byte {
	if d.verb < 'a' {
		copy(out[start:], bytes.ToUpper(out[start:]))
	}
	return out
}

// pad widens the field at start, with spaces around it or with zeros before its digits.
func (d *directive) pad(out []byte, start, digits int, zeros bool) []byte {
	missing := d.width - (len(out) - start)
	switch {
	case missing <= 0:
		return out
	case d.left:
		return fill(out, len(out), ' ', missing)
	case zeros:
		return fill(out, digits, '0', missing)
	}
	return fill(out, start, ' ', missing)
}

// fill inserts n copies of c, if n is positive.
func fill(out []byte, at int, c byte, n int) []byte {
	if n <= 0 {
		return out
	}
	return insert(out, at, c, n)
}

func insert(out []byte, at int, c byte, n int) []byte {
	out = out[:len(out)+n] // Within directiveRoom.
	copy(out[at+n:], out[at:])
	for i := range n {
		out[at+i] = c
	}
	return out
}

// appendQuoted writes text as a literal that Lua reads back.
func appendQuoted(s *lua.State, out, text []byte) []byte {
	out = append(out, '"')
	for _, piece := range s.Pieces(text) {
		for _, c := range piece {
			out = s.Reserve(out, len(`\000"`))
			switch c {
			case '"', '\\', '\n':
				out = append(out, '\\', c)
			case '\r':
				out = append(out, `\r`...)
			case 0:
				out = append(out, `\000`...)
			default:
				out = append(out, c)
			}
		}
	}
	return append(out, '"')
}
