package cmsgpack

import (
	"bytes"
	"io"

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
	reader  bytes.Reader
	data    []byte
	tables  *lua.TableBuilder
}

// unpack returns at most limit values from offset on, after the offset of
// the next one, or -1. With both at zero it returns just the values, all of them.
func unpack(s *lua.State, limit, offset int) int {
	data := s.CheckBytes(1)
	if offset < 0 || limit < 0 {
		s.Errorf("Invalid request to unpack with offset of %d and limit of %d.", offset, len(data)) // As the original says.
	} else if offset > len(data) {
		s.Errorf("Start offset %d greater than input length %d.", offset, len(data))
	}
	u := lua.Scratch[unpacker](s)
	if u.decoder == nil {
		u.s, u.decoder = s, msgpack.NewDecoder(&u.reader)
	}
	u.data, u.tables = data[offset:], s.TableBuilder()
	u.reader.Reset(u.data)
	defer u.release()

	all, count := limit == 0 && offset == 0, 0
	if !all {
		s.Push(lua.Nil)
	}
	for ; u.reader.Len() > 0 && (all || count < limit); count++ {
		if !s.CanPush(1) {
			s.Errorf("stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)")
		}
		s.Push(u.value(0, false))
	}
	if all {
		return count
	}
	next := -1
	if u.reader.Len() > 0 {
		next = len(data) - u.reader.Len()
	}
	s.SetPushed(count+1, lua.Int(next))
	return count + 1
}

func (u *unpacker) release() {
	u.tables.Release()
	u.reader.Reset(nil)
	u.data = nil
}

// need fails unless the input had enough bytes, which is all that can go wrong once a code is known.
func (u *unpacker) need(enough bool) {
	if !enough {
		u.s.Errorf("Missing bytes in input.")
	}
}

func (u *unpacker) rest() []byte { return u.data[len(u.data)-u.reader.Len():] }

func (u *unpacker) take(n int) []byte {
	rest := u.rest()
	u.need(n <= len(rest))
	_, _ = u.reader.Seek(int64(n), io.SeekCurrent)
	return rest[:n]
}

func (u *unpacker) value(depth int, isKey bool) lua.Value {
	u.s.Charge(valueFuel)
	u.need(u.reader.Len() > 0)
	switch code := u.rest()[0]; {
	case msgpcode.IsString(code):
		n, err := u.decoder.DecodeBytesLen()
		if u.need(err == nil); isKey {
			return u.s.NewKey(u.take(n))
		}
		return u.s.NewBytes(u.take(n))
	case msgpcode.IsFixedNum(code) || code >= msgpcode.Uint8 && code <= msgpcode.Int64:
		n, err := u.decoder.DecodeInt64()
		u.need(err == nil)
		return lua.Number(float64(n))
	case code == msgpcode.Float || code == msgpcode.Double:
		f, err := u.decoder.DecodeFloat64()
		u.need(err == nil)
		return lua.Number(f)
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		n, err := u.decoder.DecodeMapLen()
		u.need(err == nil)
		return u.tables.Record(u.elements(2*n, depth+1, true))
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		n, err := u.decoder.DecodeArrayLen()
		u.need(err == nil)
		return u.tables.Array(u.elements(n, depth+1, false))
	case code == msgpcode.True || code == msgpcode.False:
		return lua.Bool(u.take(1)[0] == msgpcode.True)
	case code != msgpcode.Nil:
		u.s.Errorf("Bad data format in input.")
	}
	u.take(1)
	return lua.Nil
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
