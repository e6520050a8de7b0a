package lua

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/number"
)

func baseLibrary() Library {
	return Library{
		Strings:   map[string]string{"_VERSION": "Lua 5.1"},
		OneResult: []string{"rawget", "setmetatable", "tonumber", "tostring", "type"},
		Functions: map[string]Function{
			"assert":         baseAssert,
			"collectgarbage": collectGarbage,
			"error":          baseError,
			"gcinfo":         func(s *State) int { return s.Return(Int(s.heap.Used() >> 10)) },
			"getmetatable":   getMetatable,
			"ipairs":         func(s *State) int { return s.Return(s.globals.ipairsStep, s.CheckTable(1), Int(0)) },
			"load":           load,
			"loadstring":     loadString,
			"next":           next,
			"pairs":          func(s *State) int { return s.Return(s.globals.next, s.CheckTable(1), Nil) },
			"pcall":          pcall,
			"rawequal":       func(s *State) int { return s.Return(Bool(s.RawEqual(s.CheckAny(1), s.CheckAny(2)))) },
			"rawget":         func(s *State) int { return s.Return(s.Get(s.CheckTable(1), s.CheckAny(2))) },
			"rawset":         rawSet,
			"select":         baseSelect,
			"setmetatable":   setMetatable,
			"tonumber":       toNumber,
			"tostring":       func(s *State) int { return s.Return(s.describe(s.CheckAny(1))) },
			"type":           func(s *State) int { return s.Return(s.globals.TypeNames[s.CheckAny(1).Type()]) },
			"unpack":         unpack,
			"xpcall":         xpcall,
		},
	}
}

// checkInt32 is CheckInt for the functions that take a C int, whose high bits are lost.
func (s *State) checkInt32(i int) int { return int(int32(s.CheckInt(i))) }

func (s *State) optInt32(i, fallback int) int { return int(int32(s.OptInt(i, fallback))) }

// optString returns an argument that Lua 5.1 takes as a C string, which ends at a NUL.
func (s *State) optString(i int, fallback string) string {
	if s.Arg(i) != Nil {
		fallback = string(s.CheckBytes(i))
	}
	text, _, _ := strings.Cut(fallback, "\x00")
	return text
}

func baseAssert(s *State) int {
	if !s.CheckAny(1).Truthy() {
		s.Errorf("%s", s.optString(2, "assertion failed!"))
	}
	return s.NumArgs()
}

func baseError(s *State) int {
	s.raiseAt(s.optInt32(2, 1), s.Arg(1))
	return 0
}

// raiseAt raises v, after the position at a level if it is a string or a number.
func (s *State) raiseAt(level int, v Value) {
	if text, ok := s.ToString(v); ok && level > 0 {
		v = s.FinishBuffer(append(append(s.Buffer(), s.positionAt(level)...), s.Bytes(text)...))
	}
	s.Raise(v)
}

// protectedCall calls argument 1 with the arguments from the given one on. It
// returns the number of results, which it has pushed after true, or the error.
func (s *State) protectedCall(firstArg int) (results int, failed *Error) {
	start := s.top
	s.Push(True)
	ok := false
	failed = s.Try(func() {
		fp := s.pushFrame(s.Arg(1))
		for i := firstArg; i <= s.NumArgs(); i++ {
			s.Push(s.Arg(i))
		}
		ok = s.invoke(fp)
	})
	if failed == nil && !ok {
		failed = s.catch()
	}
	return int(s.top-start) / heap.Word, failed
}

func pcall(s *State) int {
	s.CheckAny(1)
	results, failed := s.protectedCall(2)
	if failed == nil {
		return results
	}
	if caught := s.runtime.config.Caught; caught != nil {
		return s.Return(False, caught(s, failed.Value))
	}
	return s.Return(False, failed.Value)
}

// xpcall calls the handler after the stack has unwound; with no debug library, it has nothing to see there.
func xpcall(s *State) int {
	handler := s.CheckAny(2)
	results, failed := s.protectedCall(s.NumArgs() + 1)
	if failed == nil {
		return results
	}
	// As in Lua 5.1, an error in the handler is given to the handler.
	for tries := 0; handler.IsFunction() && tries < maxNestedCalls; tries++ {
		var handled Value
		if failed = s.Try(func() { handled = s.Call(handler, failed.Value) }); failed == nil {
			return s.Return(False, handled)
		}
	}
	return s.Return(False, s.NewString("error in error handling"))
}

// collectGarbage can collect and count. The collector's pace is not the script's to set.
func collectGarbage(s *State) int {
	switch option := s.optString(1, "collect"); option {
	case "collect":
		s.collect()
	case "step":
		s.collect()
		return s.Return(True)
	case "count":
		return s.Return(Number(float64(s.heap.Used()) / 1024))
	case "setpause", "setstepmul":
		return s.Return(Int(200)) // The default of both.
	case "stop", "restart":
	default:
		s.ArgError(1, "invalid option '"+option+"'")
	}
	return s.Return(Int(0))
}

func getMetatable(s *State) int {
	if shown := s.handler(s.CheckAny(1), core.EventMetatable); shown != Nil {
		return s.Return(shown)
	}
	return s.Return(s.metatable(s.Arg(1)))
}

func setMetatable(s *State) int {
	t, meta := s.CheckTable(1), s.Arg(2)
	if !meta.IsTable() && (meta != Nil || s.NumArgs() < 2) {
		s.ArgError(2, "nil or table expected")
	}
	if s.handler(t, core.EventMetatable) != Nil {
		s.Errorf("cannot change a protected metatable")
	}
	s.checkWritable(t)
	s.heap.SetMetatable(t, meta)
	return s.Return(t)
}

func next(s *State) int {
	t := s.CheckTable(1)
	cursor, ok := s.heap.After(t, s.Arg(2))
	if !ok {
		s.operationError("invalid key to 'next'")
	}
	if key, v, _ := s.Next(t, cursor); key != Nil {
		return s.Return(key, v)
	}
	return s.Return(Nil)
}

func ipairsStep(s *State) int {
	i := s.checkInt32(2) + 1
	if v := s.GetInt(s.CheckTable(1), i); v != Nil {
		return s.Return(Int(i), v)
	}
	return 0
}

func rawSet(s *State) int {
	s.Set(s.CheckTable(1), s.CheckAny(2), s.CheckAny(3))
	return s.Return(s.Arg(1))
}

func baseSelect(s *State) int {
	n := s.NumArgs()
	if s.Arg(1).IsString() && bytes.HasPrefix(s.Bytes(s.Arg(1)), []byte("#")) {
		return s.Return(Int(n - 1))
	}
	i := min(s.checkInt32(1), n)
	if i < 0 {
		i += n
	}
	if i < 1 {
		s.ArgError(1, "index out of range")
	}
	return n - i
}

func unpack(s *State) int {
	t := s.CheckTable(1)
	first, last := s.optInt32(2, 1), s.optInt32(3, s.Len(t))
	if !s.CanPush(last - first + 1) {
		s.Errorf("too many results to unpack")
	}
	for i := first; i <= last; i++ {
		s.Push(s.GetInt(t, i))
	}
	return max(0, last-first+1)
}

func toNumber(s *State) int {
	base := s.optInt32(2, 10)
	if base == 10 {
		return s.Return(s.numberOrNil(s.CheckAny(1)))
	}
	text := s.CheckBytes(1)
	if base < 2 || base > 36 {
		s.ArgError(2, "base out of range")
	}
	s.Charge(len(text))
	return s.Return(parseUnsigned(number.Trim(text), base))
}

// parseUnsigned reads text as C's strtoul does: a minus sign wraps around, and overflow saturates.
func parseUnsigned(text []byte, base int) Value {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	if !negative {
		text = bytes.TrimPrefix(text, []byte("+"))
	}
	if base == 16 && len(text) > 2 && bytes.EqualFold(text[:2], []byte("0x")) {
		text = text[2:]
	}
	n, err := strconv.ParseUint(string(text), base, 64)
	if err != nil && n != math.MaxUint64 {
		return Nil
	}
	if negative && err == nil {
		n = -n
	}
	return Number(float64(n))
}

// describe returns tostring(v).
func (s *State) describe(v Value) Value {
	if h := s.handler(v, core.EventToString); h != Nil {
		return s.Call(h, v)
	}
	switch v.Type() {
	case TypeString, TypeNumber:
		text, _ := s.ToString(v)
		return text
	case TypeNil:
		return s.globals.TypeNames[TypeNil]
	case TypeBoolean:
		return s.NewString(strconv.FormatBool(v == True))
	}
	if v.Addr() == 0 {
		return s.NewString("userdata: (nil)")
	}
	return s.NewString(fmt.Sprintf("%s: 0x%08x", v.Type(), v.Addr()))
}

func tableInsert(s *State) int {
	t := s.CheckTable(1)
	end := s.Len(t) + 1
	at := end
	if n := s.NumArgs(); n == 3 {
		at = s.checkInt32(2)
	} else if n != 2 {
		s.Errorf("wrong number of arguments to 'insert'")
	}
	s.Shift(t, at, end-1, 1)
	s.SetInt(t, at, s.Arg(s.NumArgs()))
	return 0
}
