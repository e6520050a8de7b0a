package heap

import "math"

// A Value is any Lua value in 64 bits. A number is its IEEE 754 bits. Everything else is a NaN
// that arithmetic never produces: a tag in the high half and an address in the low half.
//
// Two strings with the same bytes may be different Values; compare them with Heap.Equal.
type Value uint64

// Tags, the high halves of values that are not numbers. Those up to TagString point into the heap.
const (
	TagCell     = 0xFFFFFFF9 + iota // A variable shared by closures. Scripts never see one.
	TagThread                       // A coroutine.
	TagFunction                     // A closure.
	TagTable                        // A table.
	TagString                       // A string.
	TagUserdata                     // A light userdata, whose low half is its identity.
	TagConstant                     // nil, false and true.
)

// The constants. Nil and False are the two largest values, so one comparison tests truth.
const (
	Nil   Value = math.MaxUint64
	False Value = Nil - 1
	True  Value = Nil - 2

	// FirstBoxed is the smallest value that is not a number.
	FirstBoxed Value = TagCell << 32

	// tombstone replaces a key that the collector took from a weak table. It equals no key.
	tombstone Value = Nil - 3
)

// Type is the type of a value as Lua sees it.
type Type uint8

// The types of Lua 5.1.
const (
	TypeNil Type = iota
	TypeBoolean
	TypeNumber
	TypeThread
	TypeFunction
	TypeTable
	TypeString
	TypeUserdata
	NumTypes
)

// String returns the name that Lua's type function gives.
func (t Type) String() string {
	return [...]string{"nil", "boolean", "number", "thread", "function", "table", "string", "userdata"}[t]
}

// Number returns f as a value. A NaN keeps only its sign, so no bit pattern can forge a reference.
func Number(f float64) Value {
	v := Value(math.Float64bits(f))
	if math.IsNaN(f) {
		return v&(1<<63) | 0x7FF8<<48
	}
	return v
}

// Int returns n as a value.
func Int(n int) Value { return Value(math.Float64bits(float64(n))) }

// Bool returns b as a value.
func Bool(b bool) Value {
	if b {
		return True
	}
	return False
}

// Box returns the value with the given tag and address.
func Box(tag, addr uint32) Value { return Value(tag)<<32 | Value(addr) }

// Type returns the type of v.
func (v Value) Type() Type {
	switch {
	case v.IsNumber():
		return TypeNumber
	case v == Nil:
		return TypeNil
	case v.tag() == TagConstant:
		return TypeBoolean
	}
	return TypeThread + Type(v.tag()-TagThread)
}

// IsNumber reports whether v is a number.
func (v Value) IsNumber() bool { return v < FirstBoxed }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return v.tag() == TagString }

// IsTable reports whether v is a table.
func (v Value) IsTable() bool { return v.tag() == TagTable }

// IsFunction reports whether v is a function.
func (v Value) IsFunction() bool { return v.tag() == TagFunction }

// Truthy reports whether v is neither nil nor false.
func (v Value) Truthy() bool { return v < False }

// Float returns the number that v holds, or a NaN if it is not a number.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v)) }

// Addr returns the address of an object, or the identity of a light userdata.
func (v Value) Addr() uint32 { return uint32(v) }

func (v Value) tag() uint32 { return uint32(v >> 32) }

func (v Value) isObject() bool { return v.tag()-TagCell <= TagString-TagCell }
