package precompiled

import "github.com/brinkcache/brink/wasm"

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
		m.sections[sectionGlobal].add().op(typeI32, 1).constant(0).op(opEnd)
	}
	w := new(writer).uint(0)
	w.constant(wasm.FuelSlice).indexed(opGlobalSet, m.fuelGlobal())
	w.constant(stackBudget).indexed(opGlobalSet, m.stackGlobal())
	for i, f := range entries {
		w.indexed(opLocalGet, 0).constant(i).op(opI32Eq, opIf, typeEmpty).indexed(opCall, meterImports+f).op(opReturn, opEnd)
	}
	m.sections[sectionFunction].add().uint(m.addType(signature{params: string([]byte{typeI32})}))
	m.sections[sectionCode].add().sized(*w.op(opEnd))
	m.addExport(dispatcherName, kindFunc, meterImports+len(m.funcs))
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
	index := m.imported + m.sections[sectionCode].count
	if index >= len(m.funcs) {
		r.malformed("a body without a function")
	}
	b := &body{rewriter: m, in: r.part(), locals: len(m.types[m.funcs[index]].params)}
	atMost(b.in.left(), maxBodyBytes, "bytes in a function")
	b.declareLocals()
	b.out.indexed(opGlobalGet, m.stackGlobal()).constant(0)
	b.frame = len(b.out)
	b.out.op(opI32Sub).indexed(opLocalSet, b.stackLocal())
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
	m.sections[sectionCode].add().sized(b.out)
}

func (b *body) declareLocals() {
	groups := b.in.count("locals", maxLocals)
	start := b.in.at
	for range groups {
		b.locals += b.in.uint()
		atMost(b.locals, maxLocals, "locals")
		b.in.valueType()
	}
	b.out.uint(groups + 1).op(b.in.since(start)...).uint(2).op(typeI32)
}

// open starts a block. If it is metered, it begins by paying for itself.
func (b *body) open(metered bool) {
	b.blocks = append(b.blocks, metered)
	if metered {
		atMost(len(b.charges), maxLoopNesting, "nested loops")
		b.out.indexed(opGlobalGet, b.fuelGlobal()).constant(0)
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
	b.out.op(opI32Sub).indexed(opGlobalSet, fuel)
	b.out.indexed(opGlobalGet, fuel).indexed(opLocalGet, b.stackLocal()).op(opI32Or, opI32Const, 0, opI32Lt, opIf, typeEmpty)
	b.out.indexed(opLocalGet, b.stackLocal()).indexed(opCall, importRefuel).indexed(opGlobalSet, fuel).op(opEnd)
	b.branches++
}

// passStack precedes a call. A tail call gets this function's frame back.
func (b *body) passStack(tail bool) {
	b.out.indexed(opLocalGet, b.stackLocal())
	if tail {
		b.tails = append(b.tails, len(*b.out.constant(0)))
		b.out.op(opI32Add)
	}
	b.out.indexed(opGlobalSet, b.stackGlobal())
}

func (b *body) instruction() {
	r, start := b.in, b.in.at
	b.total++
	b.charges[len(b.charges)-1].instructions++
	switch opcode := r.byte(); opcode {
	case opBlock, opLoop, opIf:
		r.skipInt()
		b.out.op(r.since(start)...)
		b.open(opcode == opLoop)
		b.branches++
		return
	case opCall, opReturnCall:
		b.passStack(opcode == opReturnCall)
		b.out.indexed(opcode, b.function(r))
		return
	case opRefFunc:
		b.out.indexed(opcode, b.function(r))
		return
	case opMemoryGrow:
		r.index("memory", 1)
		b.out.indexed(opCall, importGrow)
		return
	case opMemorySize:
		r.index("memory", 1)
		b.out.indexed(opCall, importSize)
		return
	case opEnd:
		b.close()
	case opBr, opBrIf:
		r.uint()
		b.branches++
	case opBrTable:
		for range r.count("branches in a function", maxBranches) + 1 {
			r.uint()
			b.branches++
		}
	case opCallIndirect, opReturnCallIndirect:
		r.index("type", len(b.types))
		r.uint()
		b.passStack(opcode == opReturnCallIndirect)
	case opLocalGet, opLocalSet, opLocalTee:
		r.index("local", b.locals)
	case opGlobalGet, opGlobalSet:
		r.index("global", b.globalCount)
	case opTableSet:
		b.refuseChange()
	case opMisc:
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
	case opcode <= miscLastTruncation:
	case opcode == miscTableSize:
		b.in.uint()
	case opcode == miscMemoryInit, opcode == miscMemoryCopy, opcode == miscMemoryFill:
		if opcode != miscMemoryFill {
			b.in.uint()
		}
		b.in.uint()
		b.out.indexed(opLocalTee, b.sizeLocal()).indexed(opGlobalGet, b.fuelGlobal())
		b.out.indexed(opLocalGet, b.sizeLocal()).op(opI32Const, bytesPerFuelShift, opI32ShrU)
		b.burn()
	case opcode <= miscTableFill:
		b.refuseChange()
	default:
		b.in.unsupported("instruction", opMisc<<8|opcode)
	}
}

// skipImmediates passes over the rest of an instruction that needs no attention.
func skipImmediates(r *reader, opcode byte) {
	switch {
	case opcode >= opFirstNumeric && opcode <= opLastNumeric:
	case opcode >= opFirstAccess && opcode <= opLastAccess:
		skipAddress(r)
	case opcode == opI32Const, opcode == opI64Const:
		r.skipInt()
	case opcode == opF32Const:
		r.bytes(4)
	case opcode == opF64Const:
		r.bytes(8)
	case opcode == opTableGet:
		r.uint()
	case opcode == opRefNull:
		r.valueType()
	case opcode == opSelectTyped:
		for range r.count("results", 1) {
			r.valueType()
		}
	case opcode == opVector:
		skipVectorImmediates(r)
	case opcode == opUnreachable, opcode == opNop, opcode == opElse, opcode == opReturn,
		opcode == opDrop, opcode == opSelect, opcode == opRefIsNull:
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
	case opcode <= vectorLastAccess, opcode == vectorLoad32Zero, opcode == vectorLoad64Zero:
		skipAddress(r)
	case opcode == vectorConst, opcode == vectorShuffle:
		r.bytes(16)
	case opcode >= vectorFirstLane && opcode <= vectorLastLane:
		r.byte()
	case opcode >= vectorFirstLaneAccess && opcode <= vectorLastLaneAccess:
		skipAddress(r)
		r.byte()
	case opcode > vectorLast:
		r.unsupported("vector instruction", opcode)
	}
}
