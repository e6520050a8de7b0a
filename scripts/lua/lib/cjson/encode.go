package cjson

import (
	"math"
	"strconv"

	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/scripts/lua/number"
)

const (
	// valueFuel is the cost of encoding or decoding one value, apart from the bytes of a string.
	valueFuel = 20
	// valueRoom is enough for any value but a string or a table, with the punctuation around it.
	valueRoom = number.MaxText + 8
)

type encoder struct {
	*settings
	s *lua.State
}

func encode(s *lua.State, c *settings) int {
	checkOneArg(s)
	e := encoder{c, s}
	return s.Return(s.FinishBuffer(e.value(s.Buffer(), s.Arg(1), 0)))
}

func (e *encoder) refuse(v lua.Value, reason string) {
	e.s.Errorf("Cannot serialise %v: %s", v.Type(), reason)
}

// value appends v, which is inside depth tables.
func (e *encoder) value(out []byte, v lua.Value, depth int) []byte {
	e.s.Charge(valueFuel)
	out = e.s.Reserve(out, valueRoom)
	switch {
	case v.IsString():
		return e.string(out, v)
	case v.IsNumber():
		return e.number(out, v)
	case v.IsTable():
		return e.table(out, v, depth+1)
	case v == lua.True:
		return append(out, "true"...)
	case v == lua.False:
		return append(out, "false"...)
	case v != lua.Nil && v != null():
		e.refuse(v, "type not supported")
	}
	return append(out, "null"...)
}

func (e *encoder) number(out []byte, v lua.Value) []byte {
	f := v.Float()
	switch {
	case !math.IsNaN(f) && !math.IsInf(f, 0):
		if e.precision < maxPrecision {
			return strconv.AppendFloat(out, f, 'g', e.precision, 64)
		}
	case e.encodeInvalid == off:
		e.refuse(v, "must not be NaN or Inf")
	case e.encodeInvalid == asNull:
		return append(out, "null"...)
	case math.IsNaN(f):
		return append(out, "nan"...)
	}
	return number.Append(out, f)
}

func (e *encoder) string(out []byte, v lua.Value) []byte {
	out = append(out, '"')
	for text := e.s.LooseBytes(v); len(text) > 0; {
		piece := text[:min(len(text), stride)]
		e.s.Charge(len(piece))
		out, text = appendEscaped(e.s.Reserve(out, escapedSize(piece)), piece), text[len(piece):]
	}
	return append(out, '"')
}

// The bytes that have a short escape, and the letters that stand for them.
const (
	escapedBytes  = "\"\\/\b\f\n\r\t"
	escapeLetters = `"\/bfnrt`
)

func appendEscape(out []byte, c byte) []byte {
	for i := range len(escapedBytes) {
		if escapedBytes[i] == c {
			return append(out, '\\', escapeLetters[i])
		}
	}
	const hex = "0123456789abcdef"
	return append(out, '\\', 'u', '0', '0', hex[c/16], hex[c%16])
}

func (e *encoder) table(out []byte, t lua.Value, depth int) []byte {
	if depth > min(e.encodeDepth, maxNesting) {
		e.s.Errorf("Cannot serialise, excessive nesting (%d)", depth)
	}
	var contents lua.Contents
	e.s.View(t, &contents)
	length, isArray := e.arrayLength(t, &contents)
	if !isArray {
		return e.object(out, &contents, depth)
	}
	out = append(out, '[')
	for i := range length {
		if i > 0 {
			out = append(out, ',')
		}
		out = e.value(out, e.s.GetInt(t, i+1), depth)
	}
	return append(out, ']')
}

// arrayLength returns the largest key of a table that is to be written as an array.
func (e *encoder) arrayLength(t lua.Value, contents *lua.Contents) (length int, isArray bool) {
	if meta := e.s.RawMetatable(t); meta != lua.Nil && e.s.GetField(meta, arrayMarker).Truthy() {
		return e.s.Len(t), true
	}
	if contents.IsList() {
		return contents.NumPairs(), contents.NumPairs() > 0
	}
	count := 0
	for i := range contents.NumPairs() {
		key, v := contents.Key(i), contents.Value(i)
		if v == lua.Nil {
			continue
		}
		f := key.Float()
		if !key.IsNumber() || f < 1 || f > math.MaxInt32 || f != math.Trunc(f) {
			return 0, false
		}
		length, count = max(length, int(f)), count+1
	}
	if e.sparseRatio > 0 && length > count*e.sparseRatio && length > e.sparseSafe {
		if e.convertSparse == off {
			e.refuse(t, "excessively sparse array")
		}
		return 0, false
	}
	return length, length > 0
}

func (e *encoder) object(out []byte, contents *lua.Contents, depth int) []byte {
	out = append(out, '{')
	start := len(out)
	for i := range contents.NumPairs() {
		key, v := contents.Key(i), contents.Value(i)
		if v == lua.Nil {
			continue
		}
		if out = e.s.Reserve(out, valueRoom); len(out) > start {
			out = append(out, ',')
		}
		switch {
		case key.IsString():
			out = e.string(out, key)
		case key.IsNumber():
			out = append(e.number(append(out, '"'), key), '"')
		default:
			e.refuse(key, "table key must be a number or string")
		}
		out = e.value(append(out, ':'), v, depth)
	}
	return append(out, '}')
}
