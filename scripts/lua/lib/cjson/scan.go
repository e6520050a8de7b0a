package cjson

import (
	"bytes"
	"encoding/hex"
	"math"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/scripts/lua/number"
)

// string reads a string from its opening quote. The result is valid until the next one is read.
func (d *decoder) string(expected string) []byte {
	const short = 64 // Paid for with the value.
	d.at++
	rest := d.text[d.at:]
	if n := plainInput(rest[:min(len(rest), short)]); n < len(rest) && rest[n] == '"' {
		d.at += n + 1
		return rest[:n]
	}
	run := d.plainRun()
	if d.byteAt(d.at) == '"' {
		d.at++
		return run
	}
	for d.scratch = d.scratch[:0]; ; run = d.plainRun() {
		d.scratch = append(d.s.Reserve(d.scratch, len(run)+utf8.UTFMax), run...)
		switch d.byteAt(d.at) {
		case '"':
			d.at++
			return d.scratch
		case '\\':
			d.scratch = utf8.AppendRune(d.scratch, d.escape(expected))
		default:
			d.fail(expected, "unexpected end of string", d.at)
		}
	}
}

// plainRun reads up to a quote, a backslash or the end.
func (d *decoder) plainRun() []byte {
	start := d.at
	for {
		n := plainInput(d.text[d.at:min(d.at+stride, len(d.text))])
		d.s.Charge(4 + n/2)
		if d.at += n; n < stride {
			return d.text[start:d.at]
		}
	}
}

// escape reads an escape from its backslash.
func (d *decoder) escape(expected string) rune {
	letter := d.byteAt(d.at + 1)
	if i := strings.IndexByte(escapeLetters, letter); i >= 0 {
		d.at += 2
		return rune(escapedBytes[i])
	}
	if letter != 'u' {
		d.fail(expected, "invalid escape code", d.at)
	}
	r, size := codeUnit(d.text[d.at:]), unitSize
	if utf16.IsSurrogate(r) {
		if r, size = utf16.DecodeRune(r, codeUnit(d.text[d.at+unitSize:])), 2*unitSize; r == utf8.RuneError {
			r = -1
		}
	}
	if r < 0 {
		d.fail(expected, "invalid unicode escape code", d.at)
	}
	d.at += size
	return r
}

const unitSize = len(`\u0000`)

// codeUnit returns the value of the \u escape at the start of text, or -1.
func codeUnit(text []byte) rune {
	if len(text) < unitSize || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	var unit [2]byte
	if _, err := hex.Decode(unit[:], text[2:unitSize]); err != nil {
		return -1
	}
	return rune(unit[0])<<8 | rune(unit[1])
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isHexDigit(c byte) bool { return isDigit(c) || lower(c)-'a' < 6 }

func lower(c byte) byte { return c | ('a' - 'A') }

// hasWord reports whether word is at the given position, in either case.
func (d *decoder) hasWord(at int, word string) bool {
	return at+len(word) <= len(d.text) && bytes.EqualFold(d.text[at:at+len(word)], []byte(word))
}

// atInvalidNumber reports whether the next token starts like a number that C reads but JSON forbids.
func (d *decoder) atInvalidNumber() bool {
	at := d.at
	switch d.byteAt(at) {
	case '+':
		return true
	case '-':
		at++
	}
	return d.hasWord(at, "0x") || d.byteAt(at) == '0' && isDigit(d.byteAt(at+1)) || d.hasWord(at, "inf") || d.hasWord(at, "nan")
}

// number reads as much as C's strtod would.
func (d *decoder) number(expected string) lua.Value {
	if d.decodeInvalid == off && d.atInvalidNumber() {
		d.fail(expected, "invalid number", d.at)
	}
	if f, ok := d.shortDecimal(); ok {
		return lua.Number(f)
	}
	end := d.numberEnd()
	f, ok := number.Parse(d.text[d.at:end])
	if !ok {
		d.fail(expected, "invalid number", d.at)
	}
	d.at = end
	return lua.Number(f)
}

// shortDecimal reads a number with no exponent and so few digits that one division gives it exactly.
func (d *decoder) shortDecimal() (float64, bool) {
	at, sign := d.at, 1.0
	if d.byteAt(at) == '-' {
		at, sign = at+1, -1
	}
	var whole int64
	digits, point := 0, -1
	for ; digits <= number.ExactDigits; at++ {
		if c := d.byteAt(at); isDigit(c) {
			whole, digits = whole*10+int64(c-'0'), digits+1
		} else if c == '.' && point < 0 {
			point = digits
		} else {
			break
		}
	}
	if next := lower(d.byteAt(at)); digits == 0 || digits > number.ExactDigits || next == 'e' || next == 'x' {
		return 0, false
	}
	d.at = at
	if point < 0 {
		return sign * float64(whole), true
	}
	return sign * float64(whole) / math.Pow10(digits-point), true
}

// numberEnd returns the end of the longest text that could be a number.
func (d *decoder) numberEnd() int {
	at := d.afterSign(d.at)
	for _, word := range []string{"infinity", "inf", "nan"} {
		if d.hasWord(at, word) {
			return at + len(word)
		}
	}
	digit, exponent := isDigit, byte('e')
	if d.hasWord(at, "0x") && (isHexDigit(d.byteAt(at+2)) || d.byteAt(at+2) == '.' && isHexDigit(d.byteAt(at+3))) {
		at, digit, exponent = at+2, isHexDigit, 'p'
	}
	if at = d.afterDigits(at, digit); d.byteAt(at) == '.' {
		at = d.afterDigits(at+1, digit)
	}
	if power := d.afterSign(at + 1); lower(d.byteAt(at)) == exponent && isDigit(d.byteAt(power)) {
		return d.afterDigits(power, isDigit)
	}
	return at
}

func (d *decoder) afterSign(at int) int {
	if c := d.byteAt(at); c == '+' || c == '-' {
		return at + 1
	}
	return at
}

func (d *decoder) afterDigits(at int, digit func(byte) bool) int {
	for ; digit(d.byteAt(at)); at++ {
		d.s.Charge(10)
	}
	return at
}
