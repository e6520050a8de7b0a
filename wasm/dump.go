package wasm

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/brinkcache/brink/wasm/internal/format"
)

// Dump lists the module's functions, an instruction a line.
// An instruction is prefixed with the type of its first operand.
func (m *Module) Dump() string {
	var out strings.Builder
	for _, f := range m.funcs {
		fmt.Fprintf(&out, "func %s %v -> %v\n", m.names[f.index], f.sig.Params, f.sig.Results)
		depth := 1
		for in := range instructions(f.body) {
			if in[0] == format.OpEnd || in[0] == format.OpElse {
				depth--
			}
			fmt.Fprintf(&out, "%s%s\n", strings.Repeat("  ", depth), m.text(in))
			if in[0] >= format.OpBlock && in[0] <= format.OpElse {
				depth++
			}
		}
	}
	return out.String()
}

var untypedNames = map[byte]string{
	format.OpUnreachable: "unreachable", format.OpBlock: "block", format.OpLoop: "loop", format.OpIf: "if", format.OpElse: "else", format.OpEnd: "end",
	format.OpBr: "br", format.OpReturn: "return", format.OpCall: "call", format.OpReturnCall: "return_call",
	format.OpCallIndirect: "call_indirect", format.OpReturnCallIndirect: "return_call_indirect",
	format.OpDrop: "drop", format.OpSelect: "select", format.OpRefNull: "ref.null",
	format.OpLocalGet: "local.get", format.OpLocalSet: "local.set", format.OpGlobalGet: "global.get", format.OpGlobalSet: "global.set",
	format.OpLoad8: "load8", format.OpLoad16: "load16", format.OpStore8: "store8", format.OpStore16: "store16",
}

var prefixedNames = map[byte]string{format.MiscMemoryCopy: "memory.copy", format.MiscTableInit: "table.init", format.MiscTableGrow: "table.grow"}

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
	case opcode == format.OpMisc:
		return prefixedNames[in[1]]
	case opcode == format.OpCall || opcode == format.OpReturnCall:
		return name + " " + m.names[in.unsigned(0)]
	case opcode >= format.OpFirstAccess && opcode <= format.OpLastAccess:
		return fmt.Sprint(name, " +", in.unsigned(1))
	case opcode == operators[constant].f64:
		return fmt.Sprint(name, " ", math.Float64frombits(binary.LittleEndian.Uint64(in[1:])))
	case opcode == operators[constant].i64:
		return fmt.Sprintf("%s %#x", name, uint64(in.signed()))
	case opcode == operators[constant].i32:
		return fmt.Sprint(name, " ", in.signed())
	case len(in) > 1 && opcode > format.OpIf:
		return fmt.Sprint(name, " ", in.unsigned(0))
	}
	return name
}
