package frame

import (
	"bytes"
	"encoding/base64"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/brinkcache/brink/engine/number"
)

// What JSON cannot spell is an object with one of these keys. A map's own keys
// are never mistaken for them: see escapeKey.
const (
	tagBase64 = "$base64"
	tagDouble = "$double"
	tagError  = "$error"
)

type jsonEncoder struct {
	buffer
	open []jsonAggregate
}

type jsonAggregate struct {
	isMap    bool
	left     int // values, counting keys
	keyStart int
}

func toValidUTF8(text string) string { return strings.ToValidUTF8(text, string(utf8.RuneError)) }

func (e *jsonEncoder) Null()                          { e.done(append(e.data, "null"...)) }
func (e *jsonEncoder) NullArray()                     { e.Null() }
func (e *jsonEncoder) Bool(value bool)                { e.done(strconv.AppendBool(e.data, value)) }
func (e *jsonEncoder) Int(value int64)                { e.done(strconv.AppendInt(e.data, value, 10)) }
func (e *jsonEncoder) BigNumber(digits []byte)        { e.Bulk(digits) }
func (e *jsonEncoder) Status(text string)             { e.BulkString(text) }
func (e *jsonEncoder) Error(message string)           { e.tagged(tagError, toValidUTF8(message)) }
func (e *jsonEncoder) Bulk(value []byte)              { e.BulkString(viewOf(value)) }
func (e *jsonEncoder) Verbatim(_ string, text []byte) { e.Bulk(text) }
func (e *jsonEncoder) Array(length int)               { e.aggregate("[]", length) }
func (e *jsonEncoder) Set(length int)                 { e.Array(length) }
func (e *jsonEncoder) Push(length int)                { e.Array(length) }
func (e *jsonEncoder) Map(pairs int)                  { e.aggregate("{}", 2*pairs) }
func (e *jsonEncoder) Protocol() int                  { return 3 }

func (e *jsonEncoder) Double(value float64) {
	if math.IsInf(value, 0) || math.IsNaN(value) {
		e.tagged(tagDouble, string(number.AppendFloat(nil, value)))
	} else {
		e.done(number.AppendFloat(e.data, value))
	}
}

func (e *jsonEncoder) BulkString(value string) {
	var valid bool
	if e.data, valid = AppendQuoted(e.data, value); valid {
		e.done(e.data)
	} else {
		e.tagged(tagBase64, base64.StdEncoding.EncodeToString(bytesOf(value)))
	}
}

// tagged takes valid UTF-8.
func (e *jsonEncoder) tagged(tag, text string) {
	data, _ := AppendQuoted(append(append(append(e.data, `{"`...), tag...), `":`...), text)
	e.done(append(data, '}'))
}

func (e *jsonEncoder) aggregate(brackets string, values int) {
	if values == 0 {
		e.done(append(e.data, brackets...))
		return
	}
	e.data = append(e.data, brackets[0])
	e.open = append(e.open, jsonAggregate{isMap: brackets == "{}", left: values, keyStart: len(e.data)})
}

// done takes the buffer with one more whole value, and adds what must follow it.
func (e *jsonEncoder) done(data []byte) {
	for ; len(e.open) > 0; e.open = e.open[:len(e.open)-1] {
		a := &e.open[len(e.open)-1]
		switch a.left--; {
		case a.isMap && a.left%2 == 1:
			e.data = append(escapeKey(data, a.keyStart), ':')
			return
		case a.left > 0:
			e.data, a.keyStart = append(data, ','), len(data)+1
			return
		case a.isMap:
			data = append(data, '}')
		default:
			data = append(data, ']')
		}
	}
	e.data = append(data, '\n')
}

// escapeKey turns a key that is not a string, or starts with $, into $ and its JSON text.
func escapeKey(data []byte, start int) []byte {
	if key := data[start:]; key[0] != '"' || bytes.HasPrefix(key, []byte(`"$`)) {
		// With \\ for a backslash, keys inside keys would double in size at each level.
		escaped := strings.NewReplacer(`"`, `\u0022`, `\`, `\u005c`).Replace(string(key))
		return append(append(append(data[:start], `"$`...), escaped...), '"')
	}
	return data
}
