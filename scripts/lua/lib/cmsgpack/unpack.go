package cmsgpack

import (
	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/brinkcache/brink/scripts/lua"
)

// maxUnpackDepth bounds recursion about where the size of Lua's C stack does.
const maxUnpackDepth = 4000

// An unpacker is a worker's decoder. That trusts declared lengths, so it
// only reads headers and numbers, and nothing is sized from a header.
type unpacker struct {
	s       *lua.State
	decoder *msgpack.Decoder
	tables  *lua.TableBuilder
	data    []byte
	at      int
}

func (u *unpacker) Read(into []byte) (int, error) { return copy(into, u.take(len(into))), nil }

func (u *unpacker) ReadByte() (byte, error) { return u.take(1)[0], nil }

func (u *unpacker) UnreadByte() error {
	u.at--
	return nil
}

// take reads n bytes. It raises the only error that can follow a known code, so the decoder returns none.
func (u *unpacker) take(n int) []byte {
	if n > len(u.data)-u.at {
		u.truncated()
	}
	u.at += n
	return u.data[u.at-n : u.at]
}

func (u *unpacker) truncated() { u.s.Errorf("Missing bytes in input.") }

// unpack returns at most limit values from offset on, after the offset of
// the next one, or -1. With both at zero it returns just the values, all of them.
func unpack(s *lua.State, limit, offset int) int {
	data := s.LooseBytes(s.CheckString(1))
	if offset < 0 || limit < 0 {
		s.Errorf("Invalid request to unpack with offset of %d and limit of %d.", offset, len(data)) // As the original says.
	} else if offset > len(data) {
		s.Errorf("Start offset %d greater than input length %d.", offset, len(data))
	}
	u := lua.Scratch[unpacker](s)
	if u.decoder == nil {
		u.s, u.decoder = s, msgpack.NewDecoder(u)
	}
	u.data, u.at, u.tables = data, offset, s.TableBuilder()
	defer u.release()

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

func (u *unpacker) release() {
	u.tables.Release()
	u.data = nil
}

func (u *unpacker) value(depth int, isKey bool) lua.Value {
	u.s.Charge(valueFuel)
	if u.at == len(u.data) {
		u.truncated()
	}
	switch code := u.data[u.at]; {
	case msgpcode.IsFixedString(code):
		return u.string(u.take(1 + int(code&msgpcode.FixedStrMask))[1:], isKey)
	case msgpcode.IsFixedNum(code):
		u.at++
		return lua.Int(int(int8(code)))
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		n, _ := u.decoder.DecodeMapLen()
		return u.tables.Record(u.elements(2*n, depth+1, true))
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		n, _ := u.decoder.DecodeArrayLen()
		return u.tables.Array(u.elements(n, depth+1, false))
	case code >= msgpcode.Uint8 && code <= msgpcode.Int64:
		n, _ := u.decoder.DecodeInt64()
		return lua.Number(float64(n))
	case code == msgpcode.Float || code == msgpcode.Double:
		f, _ := u.decoder.DecodeFloat64()
		return lua.Number(f)
	case msgpcode.IsString(code):
		n, _ := u.decoder.DecodeBytesLen()
		return u.string(u.take(n), isKey)
	case code == msgpcode.True || code == msgpcode.False:
		u.at++
		return lua.Bool(code == msgpcode.True)
	case code != msgpcode.Nil:
		u.s.Errorf("Bad data format in input.")
	}
	u.at++
	return lua.Nil
}

func (u *unpacker) string(text []byte, isKey bool) lua.Value {
	if isKey {
		return u.s.NewKey(text)
	}
	return u.s.NewBytes(text)
}

// elements opens a table and reads n values into it, which alternate with keys in a map.
func (u *unpacker) elements(n, depth int, isMap bool) (mark int) {
	if depth > maxUnpackDepth {
		u.s.Errorf("stack overflow (tables nested more than %d deep)", maxUnpackDepth)
	}
	mark = u.tables.Open()
	for i := range n {
		u.tables.Add(u.value(depth, isMap && i%2 == 0))
	}
	return mark
}
