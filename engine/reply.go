package engine

import "github.com/brinkcache/brink/engine/number"

// A Reply receives a command's result as values. RESP, msgpack and Lua are
// encoders behind it. Its methods copy their arguments, and never wait.
//
// An aggregate's header is followed by that many values, or for Map by that
// many keys each followed by its value.
type Reply interface {
	Null()
	// NullArray is a null that RESP2 spells as a missing array.
	NullArray()
	Bool(value bool)
	Int(value int64)
	Double(value float64)
	BigNumber(digits []byte)
	Status(text string)
	// Error takes a message whose first word is a code.
	Error(message string)
	Bulk(value []byte)
	BulkString(value string)
	// Verbatim is text with a three-letter format, such as "txt".
	Verbatim(format string, text []byte)

	Array(length int)
	Set(length int)
	Map(pairs int)
	Push(length int)

	// Protocol returns 2 or 3. Only commands whose replies are nested
	// differently in RESP2 and RESP3 need to ask.
	Protocol() int
}

// ReplyDigits writes a double that Redis spells with other digits than the
// shortest. A Reply that sends text can keep them, with a method DoubleDigits.
func ReplyDigits(out Reply, digits []byte) {
	if out.Protocol() == 2 {
		out.Bulk(digits)
	} else if wire, ok := out.(interface{ DoubleDigits([]byte) }); ok {
		wire.DoubleDigits(digits)
	} else {
		value, _ := number.Strtod(digits)
		out.Double(value)
	}
}

// Discard is a Reply that ignores what it is given.
var Discard Reply = discard{}

type discard struct{}

func (discard) Null()                   {}
func (discard) NullArray()              {}
func (discard) Bool(bool)               {}
func (discard) Int(int64)               {}
func (discard) Double(float64)          {}
func (discard) BigNumber([]byte)        {}
func (discard) Status(string)           {}
func (discard) Error(string)            {}
func (discard) Bulk([]byte)             {}
func (discard) BulkString(string)       {}
func (discard) Verbatim(string, []byte) {}
func (discard) Array(int)               {}
func (discard) Set(int)                 {}
func (discard) Map(int)                 {}
func (discard) Push(int)                {}
func (discard) Protocol() int           { return 3 }
