package cjson

import (
	"strings"

	"github.com/brinkcache/brink/scripts/lua"
)

// whiteSpace has a bit for each byte that may come between tokens.
const whiteSpace uint64 = 1<<' ' | 1<<'\t' | 1<<'\n' | 1<<'\r'

// A decoder reads one document, which ends at its first zero byte.
type decoder struct {
	*settings
	s       *lua.State
	tables  *lua.TableBuilder
	text    []byte
	at      int
	depth   int
	scratch []byte // For strings with escapes.
}

func decode(s *lua.State, c *settings) int {
	checkOneArg(s)
	d := decoder{settings: c, s: s, text: s.LooseBytes(s.CheckString(1)), tables: s.TableBuilder(), scratch: s.Buffer()}
	defer d.tables.Release()
	if len(d.text) >= 2 && (d.text[0] == 0 || d.text[1] == 0) {
		s.Errorf("JSON parser does not support UTF-16 or UTF-32")
	}
	s.Charge(len(d.text) / 2) // For white space.
	v := d.value("value")
	if d.peek() != 0 {
		d.unexpected("the end")
	}
	s.ReleaseBuffer(d.scratch)
	return s.Return(v)
}

func (d *decoder) byteAt(at int) byte {
	if at < len(d.text) {
		return d.text[at]
	}
	return 0
}

// peek skips white space and returns the first byte of the next token.
func (d *decoder) peek() byte {
	for ; d.at < len(d.text); d.at++ {
		if c := d.text[d.at]; c > ' ' || whiteSpace>>c&1 == 0 {
			return c
		}
	}
	return 0
}

func (d *decoder) fail(expected, found string, at int) {
	d.s.Errorf("Expected %s but found %s at character %d", expected, found, at+1)
}

// The tokens that are one byte, the end included.
const punctuation = "{}[]:,\x00"

// unexpected fails at the next token, under its name if it is well formed.
func (d *decoder) unexpected(expected string) {
	if i := strings.IndexByte(punctuation, d.peek()); i >= 0 {
		d.fail(expected, [...]string{"T_OBJ_BEGIN", "T_OBJ_END", "T_ARR_BEGIN", "T_ARR_END", "T_COLON", "T_COMMA", "T_END"}[i], d.at)
	}
	start := d.at
	names := [...]string{lua.TypeString: "T_STRING", lua.TypeNumber: "T_NUMBER", lua.TypeBoolean: "T_BOOLEAN", lua.TypeUserdata: "T_NULL"}
	d.fail(expected, names[d.value(expected).Type()], start)
}

func (d *decoder) value(expected string) lua.Value {
	d.s.Charge(valueFuel)
	switch c := d.peek(); {
	case c == '"':
		return d.s.NewBytes(d.string(expected))
	case c == '-' || isDigit(c):
		return d.number(expected)
	case c == '{':
		return d.object()
	case c == '[':
		return d.array()
	case d.word("true"):
		return lua.True
	case d.word("false"):
		return lua.False
	case d.word("null"):
		return null()
	case strings.IndexByte(punctuation, c) >= 0:
		d.unexpected(expected)
	case d.decodeInvalid == off || !d.atInvalidNumber():
		d.fail(expected, "invalid token", d.at)
	}
	return d.number(expected)
}

func (d *decoder) word(word string) bool {
	end := d.at + len(word)
	if end > len(d.text) || string(d.text[d.at:end]) != word {
		return false
	}
	d.at = end
	return true
}

// descend steps over an opening bracket.
func (d *decoder) descend() (mark int) {
	d.at++
	if d.depth++; d.depth > min(d.decodeDepth, maxNesting) {
		d.s.Errorf("Found too many nested data structures (%d) at character %d", d.depth, d.at)
	}
	return d.tables.Open()
}

// more steps over a comma, or finds the closing bracket.
func (d *decoder) more(closing byte, expected string) bool {
	c := d.peek()
	if c == ',' {
		d.at++
	} else if c != closing {
		d.unexpected(expected)
	}
	return c == ','
}

// array = "[" [ value { "," value } ] "]"
func (d *decoder) array() lua.Value {
	mark := d.descend()
	for more := d.peek() != ']'; more; more = d.more(']', "comma or array end") {
		d.tables.Add(d.value("value"))
	}
	d.at, d.depth = d.at+1, d.depth-1
	t := d.tables.Array(mark)
	if d.markArrays == on {
		meta := d.s.NewTable(0, 1)
		d.s.SetField(meta, arrayMarker, lua.True)
		d.s.SetRawMetatable(t, meta)
	}
	return t
}

// object = "{" [ string ":" value { "," string ":" value } ] "}"
func (d *decoder) object() lua.Value {
	mark := d.descend()
	for more := d.peek() != '}'; more; more = d.more('}', "comma or object end") {
		const expected = "object key string"
		if d.peek() != '"' {
			d.unexpected(expected)
		}
		d.tables.Add(d.s.NewKey(d.string(expected)))
		if d.peek() != ':' {
			d.unexpected("colon")
		}
		d.at++
		d.tables.Add(d.value("value"))
	}
	d.at, d.depth = d.at+1, d.depth-1
	return d.tables.Record(mark)
}
