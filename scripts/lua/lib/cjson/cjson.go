// Package cjson is the cjson library, known as Lua CJSON 2.1.0.
//
// Its settings last for one run, where Redis lets one script change them for all that follow.
package cjson

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/brinkcache/brink/scripts/lua"
)

const (
	// maxNesting bounds recursion whatever the settings say, as the size of Lua's C stack does.
	maxNesting = 8000
	// maxPrecision is that of tostring.
	maxPrecision = 14
	// arrayMarker is the field of a metatable that makes a table an array, even an empty one.
	arrayMarker = "__is_cjson_array"
)

// null stands for JSON's null, which a table could not hold as nil.
func null() lua.Value { return lua.LightUserdata(0) }

// A choice is the value of a setting that is off, on or, in one case, "null".
type choice int

const (
	off choice = iota
	on
	asNull
)

type settings struct {
	convertSparse, encodeInvalid, decodeInvalid, keepBuffer, markArrays choice

	sparseRatio, sparseSafe, encodeDepth, decodeDepth, precision int
}

func defaults() settings {
	return settings{
		decodeInvalid: on, keepBuffer: on,
		sparseRatio: 2, sparseSafe: 10, encodeDepth: 1000, decodeDepth: 1000, precision: maxPrecision,
	}
}

// A method is a function of the library, given the settings of the table that it came from.
type method func(s *lua.State, c *settings) int

func methods() map[string]method {
	return map[string]method{
		"encode": encode,
		"decode": decode,
		"new":    newInstance,
		"encode_sparse_array": option(3, func(s *lua.State, c *settings) {
			setChoice(s, &c.convertSparse, on)
			setInteger(s, 2, &c.sparseRatio, 0, math.MaxInt32)
			setInteger(s, 3, &c.sparseSafe, 0, math.MaxInt32)
		}),
		"encode_max_depth":           option(1, func(s *lua.State, c *settings) { setInteger(s, 1, &c.encodeDepth, 1, math.MaxInt32) }),
		"decode_max_depth":           option(1, func(s *lua.State, c *settings) { setInteger(s, 1, &c.decodeDepth, 1, math.MaxInt32) }),
		"encode_number_precision":    option(1, func(s *lua.State, c *settings) { setInteger(s, 1, &c.precision, 1, maxPrecision) }),
		"encode_keep_buffer":         option(1, func(s *lua.State, c *settings) { setChoice(s, &c.keepBuffer, on) }),
		"encode_invalid_numbers":     option(1, func(s *lua.State, c *settings) { setChoice(s, &c.encodeInvalid, asNull) }),
		"decode_invalid_numbers":     option(1, func(s *lua.State, c *settings) { setChoice(s, &c.decodeInvalid, on) }),
		"decode_array_with_array_mt": option(1, func(s *lua.State, c *settings) { setChoice(s, &c.markArrays, on) }),
	}
}

func constants() map[string]string { return map[string]string{"_NAME": "cjson", "_VERSION": "2.1.0"} }

// Library returns the library named cjson.
func Library() lua.Library {
	functions, standard := map[string]lua.Function{}, defaults()
	for name, m := range methods() {
		onlyReads := name == "encode" || name == "decode"
		functions[name] = func(s *lua.State) int {
			c := lua.ExistingLocal[settings](s)
			if c == nil && onlyReads {
				c = &standard
			} else if c == nil {
				c = lua.Local[settings](s)
				*c = standard
			}
			return m(s, c)
		}
	}
	return lua.Library{
		Name: "cjson", Functions: functions, Values: map[string]lua.Value{"null": null()}, Strings: constants(),
		OneResult: []string{"decode", "encode"},
	}
}

// newInstance makes a copy of the library with settings of its own.
func newInstance(s *lua.State, _ *settings) int {
	s.Charge(5000)
	own, t := defaults(), s.NewTable(0, 0)
	all, texts := methods(), constants()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		m := all[name]
		s.SetField(t, name, s.NewClosure(func(s *lua.State) int { return m(s, &own) }))
	}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		s.SetField(t, name, s.NewString(texts[name]))
	}
	s.SetField(t, "null", null())
	return s.Return(t)
}

// option makes a function that takes n optional values for settings, and returns the n that are then in force.
func option(n int, set func(s *lua.State, c *settings)) method {
	return func(s *lua.State, c *settings) int {
		if s.NumArgs() > n {
			s.ArgError(n+1, "found too many arguments")
		}
		set(s, c)
		return n
	}
}

func setInteger(s *lua.State, arg int, setting *int, least, most int) {
	n := s.OptInt(arg, *setting)
	if n < least || n > most {
		s.ArgError(1, fmt.Sprintf("expected integer between %d and %d", least, most))
	}
	*setting = n
	s.Push(lua.Int(n))
}

// setChoice takes a boolean, or the name of a choice up to last, from the first argument.
func setChoice(s *lua.State, setting *choice, last choice) {
	names := []string{off: "off", on: "on", asNull: "null"}
	switch s.Arg(1) {
	case lua.Nil:
	case lua.False:
		*setting = off
	case lua.True:
		*setting = on
	default:
		name := string(s.CheckBytes(1))
		i := slices.Index(names[:last+1], name)
		if i < 0 {
			s.ArgError(1, "invalid option '"+name+"'")
		}
		*setting = choice(i)
	}
	if *setting == asNull {
		s.Push(s.NewString(names[asNull]))
	} else {
		s.Push(lua.Bool(*setting == on))
	}
}

func checkOneArg(s *lua.State) {
	if s.NumArgs() != 1 {
		s.ArgError(1, "expected 1 argument")
	}
}
