package precompiled

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/brinkcache/brink/wasm/internal/format"
)

// A refusal says why a module cannot be loaded. Decoding panics with one, and catchRefusal recovers it.
type refusal struct{ error }

func refuse(format string, args ...any) { panic(refusal{fmt.Errorf(format, args...)}) }

func catchRefusal(err *error) {
	switch r := recover().(type) {
	case nil:
	case refusal:
		*err = r.error
	default:
		panic(r)
	}
}

// A reader reads part of a module, and knows where in the whole it is.
type reader struct {
	data []byte // from the start of the module to the end of the part
	at   int
}

func (r *reader) malformed(format string, args ...any) {
	refuse("malformed at byte %d: %s", r.at, fmt.Sprintf(format, args...))
}

func (r *reader) left() int { return len(r.data) - r.at }

func (r *reader) since(start int) []byte { return r.data[start:r.at] }

func (r *reader) bytes(size int) []byte {
	if size > r.left() {
		r.malformed("it ends too soon")
	}
	r.at += size
	return r.since(r.at - size)
}

func (r *reader) byte() byte { return r.bytes(1)[0] }

func (r *reader) uint() int {
	n, size := binary.Uvarint(r.data[r.at:])
	if size <= 0 || size > binary.MaxVarintLen32 || n > math.MaxUint32 {
		r.malformed("not a 32-bit integer")
	}
	r.at += size
	return int(min(n, math.MaxInt))
}

// address reads a signed integer as the unsigned one of the same 32 bits.
func (r *reader) address() (n uint32) {
	for shift := 0; ; shift += 7 {
		b := r.byte()
		if b < 0x80 {
			return n | uint32(int8(b<<1)>>1)<<shift
		}
		n |= uint32(b&0x7F) << shift
	}
}

// skipInt passes over a signed integer.
func (r *reader) skipInt() {
	for r.byte() >= 0x80 {
	}
}

// count reads the length of a vector, whose items each take at least a byte.
func (r *reader) count(what string, most int) int {
	n := r.uint()
	if n > r.left() {
		r.malformed("%d %s in %d bytes", n, what, r.left())
	}
	atMost(n, most, what)
	return n
}

func atMost(n, most int, what string) {
	if n > most {
		refuse("%d %s are over the limit of %d", n, what, most)
	}
}

// index reads the number of one of count things.
func (r *reader) index(what string, count int) int {
	i := r.uint()
	if i >= count {
		r.malformed("there is no %s %d", what, i)
	}
	return i
}

func (r *reader) name() string { return string(r.bytes(r.uint())) }

// part returns a reader of what follows a size.
func (r *reader) part() *reader {
	size := len(r.bytes(r.uint()))
	return &reader{r.data[:r.at], r.at - size}
}

func (r *reader) end() {
	if r.left() > 0 {
		r.malformed("%d bytes are left over", r.left())
	}
}

func (r *reader) valueType() byte {
	t := r.byte()
	if !isNumber(t) && t != format.TypeV128 && t != format.TypeFuncRef && t != format.TypeExternRef {
		r.unsupported("value type", int(t))
	}
	return t
}

func (r *reader) unsupported(what string, code int) {
	refuse("%s %#x at byte %d is not part of WebAssembly 2.0: build without threads, exceptions, GC and 64-bit memory", what, code, r.at-1)
}

// limits reads the sizes of a memory or a table, and returns the first.
func (r *reader) limits() (initial int) {
	flags := r.byte()
	if flags > 1 {
		r.unsupported("kind of memory or table", int(flags))
	}
	initial = r.uint()
	if flags == 1 {
		r.uint()
	}
	return initial
}

// A writer builds part of a module. Its methods can be chained.
type writer []byte

func (w *writer) op(bytes ...byte) *writer {
	*w = append(*w, bytes...)
	return w
}

func (w *writer) uint(n int) *writer {
	*w = binary.AppendUvarint(*w, uint64(n))
	return w
}

func (w *writer) indexed(opcode byte, index int) *writer { return w.op(opcode).uint(index) }

func (w *writer) sized(bytes []byte) *writer { return w.uint(len(bytes)).op(bytes...) }

// constant writes an i32.const in its longest form, which patch can change.
func (w *writer) constant(n int) *writer {
	w.op(format.OpI32Const, 0, 0, 0, 0, 0)
	w.patch(len(*w), n)
	return w
}

// patch changes the constant that ends at end to n, which is not negative.
func (w *writer) patch(end, n int) {
	for i := end - binary.MaxVarintLen32; i < end; i, n = i+1, n>>7 {
		(*w)[i] = byte(n) | 0x80
	}
	(*w)[end-1] &^= 0x80
}

// A vector is the contents of a section.
type vector struct {
	writer
	count int
}

// add starts an item.
func (v *vector) add() *writer {
	v.count++
	return &v.writer
}

func isNumber(valueType byte) bool { return valueType >= format.TypeF64 && valueType <= format.TypeI32 }
