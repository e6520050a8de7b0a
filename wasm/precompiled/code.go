package precompiled

import (
	"github.com/brinkcache/brink/wasm"

	"github.com/brinkcache/brink/wasm/internal/format"
)

// The imports that rewritten code calls, which come first in its index space.
const (
	importRefuel = iota // (stack left) -> fuel
	importGrow
	importSize
	meterImports
)

const (
	// stackBudget bounds nested calls, in units of about 16 bytes of native stack. It
	// allows small functions a depth of 50,000, and stays well clear of wazero's own slow overflow.
	stackBudget = 1 << 19
	// A frame costs frameBase, one for each local, and one for so many instructions, whose values may be spilled.
	frameBase, instructionsPerSpill = 8, 16

	instructionsPerFuel = 2
	// bytesPerFuelShift charges bulk memory operations a unit of fuel for 8 bytes.
	bytesPerFuelShift = 3
)

// Limits on code. The compiler cannot be interrupted. Its memory grows with a function's locals times its
// branches, and its time with the square of the branches and with the nesting of loops. A Go
// program of 16 MiB is well within each.
const (
	maxBodyBytes      = 1 << 20
	maxLocals         = 50_000
	maxBranches       = 20_000
	maxLoopNesting    = 64
	maxFunctionMerges = 1 << 21
	maxModuleMerges   = 1 << 25
	maxModuleFlow     = 1 << 30
)

// Two globals follow the module's own.
func (m *rewriter) fuelGlobal() int  { return m.globalCount }
func (m *rewriter) stackGlobal() int { return m.globalCount + 1 }

// addDispatcher adds those globals, and the function that sets them and calls one of entries.
func (m *rewriter) addDispatcher(entries []int) {
	for range 2 {
		m.sections[format.SectionGlobal].add().op(format.TypeI32, 1).constant(0).op(format.OpEnd)
	}
	w := new(writer).uint(0)
	w.constant(wasm.FuelSlice).indexed(format.OpGlobalSet, m.fuelGlobal())
	w.constant(stackBudget).indexed(format.OpGlobalSet, m.stackGlobal())
	for i, f := range entries {
		w.indexed(format.OpLocalGet, 0).constant(i).op(format.OpI32Eq, format.OpIf, format.TypeEmpty)
		w.indexed(format.OpCall, meterImports+f).op(format.OpReturn, format.OpEnd)
	}
	m.sections[format.SectionFunction].add().uint(m.addType(signature{params: string([]byte{format.TypeI32})}))
	m.sections[format.SectionCode].add().sized(*w.op(format.OpEnd))
	m.addExport(dispatcherName, format.KindFunc, meterImports+len(m.funcs))
}

// A body is a function that is being rewritten.
//
// It pays for its own instructions when it is entered, and for those of a loop at each turn. It keeps
// the stack that it leaves to its callees in a local, and passes that on before each call, so that
// no way of leaving a function needs any code.
type body struct {
	*rewriter
	in  *reader
	out writer

	locals   int // its own; stackLocal and sizeLocal follow
	frame    int // where the constant for its frame's cost ends
	tails    []int
	blocks   []bool // those open, true for a loop
	charges  []charge
	total    int // of instructions
	branches int
}

// A charge is the fuel for the function or an open loop, which is patched in at its end.
type charge struct{ constant, instructions int }

func (b *body) stackLocal() int { return b.locals }
func (b *body) sizeLocal() int  { return b.locals + 1 }

func (m *rewriter) readBody(r *reader) {
	index := m.imported + m.sections[format.SectionCode].count
	if index >= len(m.funcs) {
		r.malformed("a body without a function")
	}
	b := &body{rewriter: m, in: r.part(), locals: len(m.types[m.funcs[index]].params)}
	atMost(b.in.left(), maxBodyBytes, "bytes in a function")
	b.declareLocals()
	b.out.indexed(format.OpGlobalGet, m.stackGlobal()).constant(0)
	b.frame = len(b.out)
	b.out.op(format.OpI32Sub).indexed(format.OpLocalSet, b.stackLocal())
	b.open(true)
	for len(b.blocks) > 0 {
		b.instruction()
	}
	b.in.end()
	for _, end := range append(b.tails, b.frame) {
		b.out.patch(end, frameBase+b.locals+b.total/instructionsPerSpill)
	}

	atMost(b.branches, maxBranches, "branches in a function")
	merges := b.locals * (b.branches + 1)
	m.merges, m.flow = m.merges+merges, m.flow+b.branches*b.branches
	atMost(merges, maxFunctionMerges, "locals times branches in a function")
	atMost(m.merges, maxModuleMerges, "locals times branches")
	atMost(m.flow, maxModuleFlow, "branches, squared for each function,")
	m.sections[format.SectionCode].add().sized(b.out)
}

func (b *body) declareLocals() {
	groups := b.in.count("locals", maxLocals)
	start := b.in.at
	for range groups {
		b.locals += b.in.uint()
		atMost(b.locals, maxLocals, "locals")
		b.in.valueType()
	}
	b.out.uint(groups + 1).op(b.in.since(start)...).uint(2).op(format.TypeI32)
}

// open starts a block. If it is metered, it begins by paying for itself.
func (b *body) open(metered bool) {
	b.blocks = append(b.blocks, metered)
	if metered {
		atMost(len(b.charges), maxLoopNesting, "nested loops")
		b.out.indexed(format.OpGlobalGet, b.fuelGlobal()).constant(0)
		b.charges = append(b.charges, charge{constant: len(b.out)})
		b.burn()
	}
}

func (b *body) close() {
	last := len(b.blocks) - 1
	if b.blocks[last] {
		c := b.charges[len(b.charges)-1]
		b.out.patch(c.constant, 1+c.instructions/instructionsPerFuel)
		b.charges = b.charges[:len(b.charges)-1]
	}
	b.blocks = b.blocks[:last]
}

// burn takes the fuel and a cost from the operand stack, and calls the host if fuel or stack has run out.
func (b *body) burn() {
	fuel := b.fuelGlobal()
	b.out.op(format.OpI32Sub).indexed(format.OpGlobalSet, fuel)
	b.out.indexed(format.OpGlobalGet, fuel).indexed(format.OpLocalGet, b.stackLocal())
	b.out.op(format.OpI32Or, format.OpI32Const, 0, format.OpI32Lt, format.OpIf, format.TypeEmpty)
	b.out.indexed(format.OpLocalGet, b.stackLocal()).indexed(format.OpCall, importRefuel).indexed(format.OpGlobalSet, fuel).op(format.OpEnd)
	b.branches++
}

// passStack precedes a call. A tail call gets this function's frame back.
func (b *body) passStack(tail bool) {
	b.out.indexed(format.OpLocalGet, b.stackLocal())
	if tail {
		b.tails = append(b.tails, len(*b.out.constant(0)))
		b.out.op(format.OpI32Add)
	}
	b.out.indexed(format.OpGlobalSet, b.stackGlobal())
}

func (b *body) instruction() {
	r, start := b.in, b.in.at
	b.total++
	b.charges[len(b.charges)-1].instructions++
	switch opcode := r.byte(); opcode {
	case format.OpBlock, format.OpLoop, format.OpIf:
		r.skipInt()
		b.out.op(r.since(start)...)
		b.open(opcode == format.OpLoop)
		b.branches++
		return
	case format.OpCall, format.OpReturnCall:
		b.passStack(opcode == format.OpReturnCall)
		b.out.indexed(opcode, b.function(r))
		return
	case format.OpRefFunc:
		b.out.indexed(opcode, b.function(r))
		return
	case format.OpMemoryGrow:
		r.index("memory", 1)
		b.out.indexed(format.OpCall, importGrow)
		return
	case format.OpMemorySize:
		r.index("memory", 1)
		b.out.indexed(format.OpCall, importSize)
		return
	case format.OpEnd:
		b.close()
	case format.OpBr, format.OpBrIf:
		r.uint()
		b.branches++
	case format.OpBrTable:
		for range r.count("branches in a function", maxBranches) + 1 {
			r.uint()
			b.branches++
		}
	case format.OpCallIndirect, format.OpReturnCallIndirect:
		r.index("type", len(b.types))
		r.uint()
		b.passStack(opcode == format.OpReturnCallIndirect)
	case format.OpLocalGet, format.OpLocalSet, format.OpLocalTee:
		r.index("local", b.locals)
	case format.OpGlobalGet, format.OpGlobalSet:
		r.index("global", b.globalCount)
	case format.OpTableSet:
		b.refuseChange()
	case format.OpMisc:
		b.miscInstruction()
	default:
		skipImmediates(r, opcode)
	}
	b.out.op(r.since(start)...)
}

func (b *body) refuseChange() {
	refuse("the instruction before byte %d changes a table or drops a segment, which could not be reset between calls", b.in.at)
}

func (b *body) miscInstruction() {
	switch opcode := b.in.uint(); {
	case opcode <= format.MiscLastTruncation:
	case opcode == format.MiscTableSize:
		b.in.uint()
	case opcode == format.MiscMemoryInit, opcode == format.MiscMemoryCopy, opcode == format.MiscMemoryFill:
		if opcode != format.MiscMemoryFill {
			b.in.uint()
		}
		b.in.uint()
		b.out.indexed(format.OpLocalTee, b.sizeLocal()).indexed(format.OpGlobalGet, b.fuelGlobal())
		b.out.indexed(format.OpLocalGet, b.sizeLocal()).op(format.OpI32Const, bytesPerFuelShift, format.OpI32ShrU)
		b.burn()
	case opcode <= format.MiscTableFill:
		b.refuseChange()
	default:
		b.in.unsupported("instruction", format.OpMisc<<8|opcode)
	}
}

// skipImmediates passes over the rest of an instruction that needs no attention.
func skipImmediates(r *reader, opcode byte) {
	switch {
	case opcode >= format.OpFirstNumeric && opcode <= format.OpLastNumeric:
	case opcode >= format.OpFirstAccess && opcode <= format.OpLastAccess:
		skipAddress(r)
	case opcode == format.OpI32Const, opcode == format.OpI64Const:
		r.skipInt()
	case opcode == format.OpF32Const:
		r.bytes(4)
	case opcode == format.OpF64Const:
		r.bytes(8)
	case opcode == format.OpTableGet:
		r.uint()
	case opcode == format.OpRefNull:
		r.valueType()
	case opcode == format.OpSelectTyped:
		for range r.count("results", 1) {
			r.valueType()
		}
	case opcode == format.OpVector:
		skipVectorImmediates(r)
	case opcode == format.OpUnreachable, opcode == format.OpNop, opcode == format.OpElse, opcode == format.OpReturn,
		opcode == format.OpDrop, opcode == format.OpSelect, opcode == format.OpRefIsNull:
	default:
		r.unsupported("instruction", int(opcode))
	}
}

func skipAddress(r *reader) {
	const namesMemory = 64
	r.index("alignment", namesMemory)
	r.uint()
}

func skipVectorImmediates(r *reader) {
	switch opcode := r.uint(); {
	case opcode <= format.VectorLastAccess, opcode == format.VectorLoad32Zero, opcode == format.VectorLoad64Zero:
		skipAddress(r)
	case opcode == format.VectorConst, opcode == format.VectorShuffle:
		r.bytes(16)
	case opcode >= format.VectorFirstLane && opcode <= format.VectorLastLane:
		r.byte()
	case opcode >= format.VectorFirstLaneAccess && opcode <= format.VectorLastLaneAccess:
		skipAddress(r)
		r.byte()
	case opcode > format.VectorLast:
		r.unsupported("vector instruction", opcode)
	}
}
