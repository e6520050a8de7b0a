package command

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unsafe"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
)

// ErrNull is what a Value's readers return for a null, such as the value of a missing key.
var ErrNull = errors.New("the reply is null")

// Code returns the first word of a node's error, such as WRONGTYPE or STALE. For any other error it is empty.
func Code(err error) string {
	reply, _ := errors.AsType[engine.Error](err)
	code, _, _ := strings.Cut(string(reply), " ")
	return code
}

// A Kind is a type of Value.
type Kind uint8

// The kinds of values.
const (
	Null Kind = iota
	Failure
	Text
	Int
	Float
	Bool
	List
	Map
)

func (k Kind) String() string {
	return [...]string{"null", "an error", "a string", "an integer", "a float", "a boolean", "a list", "a map"}[k]
}

// A Value is a reply, with RESP3's types, or the error that took its place.
// Each reader returns that error, so one check after the reader is enough.
type Value struct {
	// With a fifth word, the compiler would no longer keep a Value in registers.
	text   string
	number int64
	shape  *shape // nil for a null
}

// A shape is a value's kind, and what is inside it. It never changes, so the scalars of a kind share one.
type shape struct {
	kind  Kind
	items []Value
	err   error
}

var textShape, intShape, floatShape, boolShape = shape{kind: Text}, shape{kind: Int}, shape{kind: Float}, shape{kind: Bool}

// Fail returns the Value that stands for an error.
func Fail(err error) Value { return Value{shape: &shape{kind: Failure, err: err}} }

// Kind returns the value's type.
func (v Value) Kind() Kind {
	if v.shape == nil {
		return Null
	}
	return v.shape.kind
}

// Err returns the error, if the value stands for one. A null is no error.
func (v Value) Err() error {
	if v.shape == nil {
		return nil
	}
	return v.shape.err
}

func (v Value) items() []Value {
	if v.shape == nil {
		return nil
	}
	return v.shape.items
}

func (v Value) isNot(wanted Kind) error {
	switch v.Kind() {
	case Null:
		return ErrNull
	case Failure:
		return v.Err()
	}
	return fmt.Errorf("the reply is %v, not %v", v.Kind(), wanted)
}

// Text returns a string, or a number's digits.
func (v Value) Text() (string, error) {
	switch v.Kind() {
	case Text:
		return v.text, nil
	case Int, Float:
		return v.String(), nil
	}
	return "", v.isNot(Text)
}

// Int returns an integer, also from a string that spells one. A boolean is 1 or 0.
func (v Value) Int() (int64, error) {
	switch v.Kind() {
	case Int, Bool:
		return v.number, nil
	case Text:
		return strconv.ParseInt(v.text, 10, 64)
	}
	return 0, v.isNot(Int)
}

// Float returns a number, also from a string that spells one.
func (v Value) Float() (float64, error) {
	switch v.Kind() {
	case Float:
		return math.Float64frombits(uint64(v.number)), nil
	case Int:
		return float64(v.number), nil
	case Text:
		return strconv.ParseFloat(v.text, 64)
	}
	return 0, v.isNot(Float)
}

// List returns the elements of an array or set, or a map's keys each followed by its value.
func (v Value) List() ([]Value, error) {
	if v.Kind() != List && v.Kind() != Map {
		return nil, v.isNot(List)
	}
	return v.items(), nil
}

// Texts is List for strings. A null among them gives ErrNull.
func (v Value) Texts() ([]string, error) { return each(v, Value.Text) }

// Ints is List for integers.
func (v Value) Ints() ([]int64, error) { return each(v, Value.Int) }

func each[T any](v Value, read func(Value) (T, error)) ([]T, error) {
	items, err := v.List()
	if err != nil {
		return nil, err
	}
	all := make([]T, len(items))
	for i, item := range items {
		if all[i], err = read(item); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Map returns a map, or a list of keys each followed by its value.
func (v Value) Map() (map[string]Value, error) {
	items, err := v.List()
	if err != nil || len(items)%2 != 0 {
		return nil, v.isNot(Map)
	}
	byKey := make(map[string]Value, len(items)/2)
	for i := 0; i < len(items); i += 2 {
		key, err := items[i].Text()
		if err != nil {
			return nil, err
		}
		byKey[key] = items[i+1]
	}
	return byKey, nil
}

// Clone returns a value whose lists are not shared with this one's.
func (v Value) Clone() Value {
	if items := v.items(); items != nil {
		clones := make([]Value, len(items))
		for i, item := range items {
			clones[i] = item.Clone()
		}
		v.shape = &shape{kind: v.Kind(), items: clones}
	}
	return v
}

// Size returns about how many bytes the value occupies.
func (v Value) Size() int {
	size := int(unsafe.Sizeof(v)) + len(v.text)
	for _, item := range v.items() {
		size += item.Size()
	}
	return size
}

// String spells the value for people to read.
func (v Value) String() string {
	switch v.Kind() {
	case Null:
		return "(nil)"
	case Failure:
		return "(error) " + v.Err().Error()
	case Text:
		return v.text
	case Int:
		return strconv.FormatInt(v.number, 10)
	case Float:
		return string(number.AppendFloat(nil, math.Float64frombits(uint64(v.number))))
	case Bool:
		return strconv.FormatBool(v.number != 0)
	}
	return fmt.Sprint(v.items())
}
