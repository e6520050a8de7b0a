package cmsgpack

import (
	"math"
	"unsafe"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/scripts/lua/number"
)

// maxPackDepth is the depth at which a table is packed as nil, which is how cycles end.
const maxPackDepth = 16

// A packer is a worker's encoder, and the buffer that it writes to.
type packer struct {
	s       *lua.State
	encoder *msgpack.Encoder
	out     []byte
}

func (p *packer) Write(data []byte) (int, error) {
	p.out = p.s.Append(p.out, data)
	return len(data), nil
}

func (p *packer) WriteByte(c byte) error {
	p.out = append(p.s.Reserve(p.out, 1), c)
	return nil
}

func pack(s *lua.State) int {
	if s.NumArgs() == 0 {
		s.ArgError(0, "MessagePack pack needs input.")
	}
	p := lua.Scratch[packer](s)
	if p.encoder == nil {
		p.s, p.encoder = s, msgpack.NewEncoder(p)
	}
	p.out = s.Buffer()
	defer func() { p.out = nil }()
	for i := range s.NumArgs() {
		p.value(s.Arg(i+1), 0)
	}
	return s.Return(s.FinishBuffer(p.out))
}

// value packs v, which is inside depth tables. The encoder fails only if its writer does, which is never.
func (p *packer) value(v lua.Value, depth int) {
	p.s.Charge(valueFuel)
	switch {
	case v.IsString():
		p.string(p.s.Bytes(v))
	case v.IsNumber():
		p.number(v.Float())
	case v.IsTable() && depth < maxPackDepth:
		p.table(v, depth+1)
	case v == lua.True || v == lua.False:
		_ = p.encoder.EncodeBool(v == lua.True)
	default:
		_ = p.encoder.EncodeNil()
	}
}

func (p *packer) string(text []byte) {
	if len(text) > int(msgpcode.FixedStrMask) {
		_ = p.encoder.EncodeString(unsafe.String(&text[0], len(text)))
		return
	}
	p.out = append(append(p.s.Reserve(p.out, 1+len(text)), msgpcode.FixedStrLow|byte(len(text))), text...)
}

// number packs f in the shortest form that holds it exactly.
func (p *packer) number(f float64) {
	switch n := number.Signed(f); f {
	case float64(n):
		_ = p.encoder.EncodeInt(n)
	case float64(float32(f)):
		_ = p.encoder.EncodeFloat32(float32(f))
	default:
		_ = p.encoder.EncodeFloat64(f)
	}
}

// table packs t as an array if its keys are 1 to n, else as a map.
func (p *packer) table(t lua.Value, depth int) {
	var contents lua.Contents
	p.s.View(t, &contents)
	count, isArray := contents.NumPairs(), true
	if !contents.IsList() {
		count, isArray = survey(&contents)
	}
	if isArray {
		_ = p.encoder.EncodeArrayLen(count)
		for i := range count {
			p.value(p.s.GetInt(t, i+1), depth)
		}
		return
	}
	_ = p.encoder.EncodeMapLen(count)
	for i := range contents.NumPairs() {
		if key, v := contents.Key(i), contents.Value(i); v != lua.Nil {
			p.value(key, depth)
			p.value(v, depth)
		}
	}
}

func survey(contents *lua.Contents) (count int, isArray bool) {
	largest := 0.0
	for i := range contents.NumPairs() {
		key, v := contents.Key(i), contents.Value(i)
		if v == lua.Nil {
			continue
		}
		count++
		if f := key.Float(); !key.IsNumber() || f < 1 || f != math.Trunc(f) {
			largest = math.Inf(1)
		} else if f > largest {
			largest = f
		}
	}
	return count, largest == float64(count)
}
