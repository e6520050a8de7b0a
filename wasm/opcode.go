package wasm

// An operator is a family of instructions, one for each type of operand that it takes.
type operator uint8

const (
	constant operator = iota
	load
	store
	eq
	ne
	lt
	ltU
	gt
	gtU
	le
	leU
	ge
	geU
	add
	sub
	mul
	div
	and
	or
	xor
	shl
	shr
	shrU
	abs
	neg
	ceil
	floor
	sqrt
	ctz
	wrap
	extend
	convert
	reinterpret
)

// operators lists each family's opcodes by the type of the first operand; 0 means there is none.
var operators = [...]struct {
	name          string
	i32, i64, f64 byte
}{
	constant:    {"const", 0x41, 0x42, 0x44},
	load:        {"load", 0x28, 0x29, 0x2B},
	store:       {"store", 0x36, 0x37, 0x39},
	eq:          {"eq", 0x46, 0x51, 0x61},
	ne:          {"ne", 0x47, 0x52, 0x62},
	lt:          {"lt", 0x48, 0x53, 0x63},
	ltU:         {"lt_u", 0x49, 0x54, 0},
	gt:          {"gt", 0x4A, 0x55, 0x64},
	gtU:         {"gt_u", 0x4B, 0x56, 0},
	le:          {"le", 0x4C, 0x57, 0x65},
	leU:         {"le_u", 0x4D, 0x58, 0},
	ge:          {"ge", 0x4E, 0x59, 0x66},
	geU:         {"ge_u", 0x4F, 0x5A, 0},
	add:         {"add", 0x6A, 0x7C, 0xA0},
	sub:         {"sub", 0x6B, 0x7D, 0xA1},
	mul:         {"mul", 0x6C, 0x7E, 0xA2},
	div:         {"div", 0x6D, 0x7F, 0xA3},
	and:         {"and", 0x71, 0x83, 0},
	or:          {"or", 0x72, 0x84, 0},
	xor:         {"xor", 0x73, 0x85, 0},
	shl:         {"shl", 0x74, 0x86, 0},
	shr:         {"shr", 0x75, 0x87, 0},
	shrU:        {"shr_u", 0x76, 0x88, 0},
	abs:         {"abs", 0, 0, 0x99},
	neg:         {"neg", 0, 0, 0x9A},
	ceil:        {"ceil", 0, 0, 0x9B},
	floor:       {"floor", 0, 0, 0x9C},
	sqrt:        {"sqrt", 0, 0, 0x9F},
	ctz:         {"ctz", 0x68, 0x7A, 0},
	wrap:        {"wrap", 0, 0xA7, 0},
	extend:      {"extend_u", 0xAD, 0, 0},
	convert:     {"convert", 0xB7, 0xB9, 0},
	reinterpret: {"reinterpret", 0, 0xBF, 0xBD},
}

func (o operator) on(t Type) string {
	family := &operators[o]
	code := family.i32
	switch t {
	case I64:
		code = family.i64
	case F64:
		code = family.f64
	}
	if code == 0 {
		panic("wasm: no instruction " + t.String() + "." + family.name)
	}
	return op(code)
}

// String returns the type's name in the text format.
func (t Type) String() string {
	switch t {
	case I32:
		return "i32"
	case I64:
		return "i64"
	}
	return "f64"
}
