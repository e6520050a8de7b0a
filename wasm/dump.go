package wasm

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
)

// Dump lists the module's functions, an instruction a line.
// An instruction is prefixed with the type of its first operand.
func (m *Module) Dump() string {
	var out strings.Builder
	for _, f := range m.funcs {
		fmt.Fprintf(&out, "func %s %v -> %v\n", m.names[f.index], f.sig.Params, f.sig.Results)
		depth := 1
		for in := range instructions(f.body) {
			if in[0] == opEnd || in[0] == opElse {
				depth--
			}
			fmt.Fprintf(&out, "%s%s\n", strings.Repeat("  ", depth), m.text(in))
			if in[0] >= opBlock && in[0] <= opElse {
				depth++
			}
		}
	}
	return out.String()
}

var untypedNames = map[byte]string{
	opUnreachable: "unreachable", opBlock: "block", opLoop: "loop", opIf: "if", opElse: "else", opEnd: "end",
	opBr: "br", opReturn: "return", opCall: "call", opReturnCall: "return_call",
	opCallIndirect: "call_indirect", opReturnCallIndirect: "return_call_indirect",
	opDrop: "drop", opSelect: "select", opRefNull: "ref.null",
	opLocalGet: "local.get", opLocalSet: "local.set", opGlobalGet: "global.get", opGlobalSet: "global.set",
	opLoad8: "load8", opLoad16: "load16", opStore8: "store8", opStore16: "store16",
}

var prefixedNames = map[byte]string{opMemoryCopy: "memory.copy", opTableInit: "table.init", opTableGrow: "table.grow"}

func (m *Module) text(in instruction) string {
	opcode := in[0]
	name := untypedNames[opcode]
	for _, family := range operators {
		for i, code := range [...]byte{family.i32, family.i64, family.f64} {
			if code != 0 && code == opcode {
				name = [...]Type{I32, I64, F64}[i].String() + "." + family.name
			}
		}
	}
	switch {
	case opcode == opPrefix:
		return prefixedNames[in[1]]
	case opcode == opCall || opcode == opReturnCall:
		return name + " " + m.names[in.unsigned(0)]
	case opcode >= opFirstAccess && opcode <= opLastAccess:
		return fmt.Sprint(name, " +", in.unsigned(1))
	case opcode == operators[constant].f64:
		return fmt.Sprint(name, " ", math.Float64frombits(binary.LittleEndian.Uint64(in[1:])))
	case opcode == operators[constant].i64:
		return fmt.Sprintf("%s %#x", name, uint64(in.signed()))
	case opcode == operators[constant].i32:
		return fmt.Sprint(name, " ", in.signed())
	case len(in) > 1 && opcode > opIf:
		return fmt.Sprint(name, " ", in.unsigned(0))
	}
	return name
}
