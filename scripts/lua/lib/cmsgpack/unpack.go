package cmsgpack

import (
	"math"

	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/brinkcache/brink/scripts/lua"
)

// maxUnpackDepth bounds recursion about where the size of Lua's C stack does.
const maxUnpackDepth = 4000

// An unpacker reads the bytes itself, since msgpack.Decoder's reads through an io.Reader cost
// more than all the rest. It sizes nothing from a declared length.
type unpacker struct {
	s      *lua.State
	tables *lua.TableBuilder
	data   []byte
	at     int
}

// unpack returns at most limit values from offset on, after the offset of
// the next one, or -1. With both at zero it returns just the values, all of them.
func unpack(s *lua.State, limit, offset int) int {
	data := s.LooseBytes(s.CheckString(1))
	if offset < 0 || limit < 0 {
		s.Errorf("Invalid request to unpack with offset of %d and limit of %d.", offset, len(data)) // As the original says.
	} else if offset > len(data) {
		s.Errorf("Start offset %d greater than input length %d.", offset, len(data))
	}
	u := unpacker{s, s.TableBuilder(), data, offset}
	defer u.tables.Release()

	all, count := limit == 0 && offset == 0, 0
	if !all {
		s.Push(lua.Nil)
	}
	for ; u.at < len(data) && (all || count < limit); count++ {
		if !s.CanPush(1) {
			s.Errorf("stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)")
		}
		s.Push(u.value(0, false))
	}
	if all {
		return count
	}
	next := -1
	if u.at < len(data) {
		next = u.at
	}
	s.SetPushed(count+1, lua.Int(next))
	return count + 1
}

func (u *unpacker) take(n int) []byte {
	if u.at += n; u.at > len(u.data) {
		u.s.Errorf("Missing bytes in input.")
	}
	return u.data[u.at-n : u.at]
}

// unsigned reads a big-endian integer of 1<<scale bytes. The codes of a family go up by one for each doubling.
func (u *unpacker) unsigned(scale byte) (n uint64) {
	for _, c := range u.take(1 << scale) {
		n = n<<8 | uint64(c)
	}
	return n
}

func (u *unpacker) value(depth int, isKey bool) lua.Value {
	u.s.Charge(valueFuel)
	switch code := u.take(1)[0]; {
	case msgpcode.IsFixedString(code):
		return u.string(uint64(code&msgpcode.FixedStrMask), isKey)
	case msgpcode.IsFixedNum(code):
		return lua.Int(int(int8(code)))
	case msgpcode.IsFixedMap(code):
		return u.tables.Record(u.elements(uint64(code&msgpcode.FixedMapMask), depth, true))
	case msgpcode.IsFixedArray(code):
		return u.tables.Array(u.elements(uint64(code&msgpcode.FixedArrayMask), depth, false))
	case code >= msgpcode.Uint8 && code <= msgpcode.Uint64:
		return lua.Number(float64(int64(u.unsigned(code - msgpcode.Uint8)))) // The original wraps around too.
	case code >= msgpcode.Int8 && code <= msgpcode.Int64:
		spare := 64 - 8<<(code-msgpcode.Int8)
		return lua.Number(float64(int64(u.unsigned(code-msgpcode.Int8)) << spare >> spare))
	case code == msgpcode.Float:
		return lua.Number(float64(math.Float32frombits(uint32(u.unsigned(2)))))
	case code == msgpcode.Double:
		return lua.Number(math.Float64frombits(u.unsigned(3)))
	case code == msgpcode.True || code == msgpcode.False:
		return lua.Bool(code == msgpcode.True)
	case code >= msgpcode.Str8 && code <= msgpcode.Str32:
		return u.string(u.unsigned(code-msgpcode.Str8), isKey)
	case code == msgpcode.Array16 || code == msgpcode.Array32:
		return u.tables.Array(u.elements(u.unsigned(1+code-msgpcode.Array16), depth, false))
	case code == msgpcode.Map16 || code == msgpcode.Map32:
		return u.tables.Record(u.elements(u.unsigned(1+code-msgpcode.Map16), depth, true))
	case code != msgpcode.Nil:
		u.s.Errorf("Bad data format in input.")
	}
	return lua.Nil
}

func (u *unpacker) string(length uint64, isKey bool) lua.Value {
	text := u.take(int(length))
	if isKey {
		return u.s.NewKey(text)
	}
	return u.s.NewBytes(text)
}

// elements opens a table inside depth others, and reads n values into it, each after its key if it is a map.
func (u *unpacker) elements(n uint64, depth int, isMap bool) (mark int) {
	if depth == maxUnpackDepth {
		u.s.Errorf("stack overflow (tables nested more than %d deep)", maxUnpackDepth)
	}
	mark = u.tables.Open()
	for range n {
		if isMap {
			u.tables.Add(u.value(depth+1, true))
		}
		u.tables.Add(u.value(depth+1, false))
	}
	return mark
}
