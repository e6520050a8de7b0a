// Package wasm writes WebAssembly modules and runs them in a sandbox.
//
// A Module is built from functions whose bodies are written with statements (the methods of
// Func) and typed expressions (the methods of Expr). A Runtime compiles modules to machine code,
// a Sandbox is one linear memory with the instances that share it, and a Meter bounds a run.
package wasm

import (
	"encoding/binary"
	"slices"

	"github.com/brinkcache/brink/wasm/internal/format"
)

// PageSize is the unit in which linear memory grows.
const PageSize = 64 << 10

// Type is a WebAssembly value type.
type Type byte

// The value types in use.
const (
	I32 Type = format.TypeI32
	I64 Type = format.TypeI64
	F64 Type = format.TypeF64
)

// A Signature is the type of a function.
type Signature struct{ Params, Results []Type }

// Params starts a signature.
func Params(types ...Type) Signature { return Signature{Params: types} }

// Returns completes a signature.
func (s Signature) Returns(types ...Type) Signature { return Signature{s.Params, types} }

const (
	mutable = 1
	noMax   = 0

	// The names under which a module shares its one memory and its one function table.
	memoryName = "memory"
	tableName  = "table"
)

// A section is a vector of encoded items.
type section struct {
	count int
	items []byte
}

func (s *section) add(parts ...string) int {
	for _, part := range parts {
		s.items = append(s.items, part...)
	}
	s.count++
	return s.count - 1
}

func (s *section) encode() string { return sized(uleb(s.count) + string(s.items)) }

// A Module is a WebAssembly module under construction. The zero Module is empty.
// Globals must be imported before any is declared; functions may come in any order.
type Module struct {
	sections [format.SectionCode + 1]section
	types    []string
	names    []string // Of functions, imported and defined.
	imported []Callee
	funcs    []*Func
	exported []Callee
	segments []segment
	globals  int
}

// A segment is a list of functions for the table.
type segment struct {
	header string
	funcs  []Callee
}

func op(bytes ...byte) string { return string(bytes) }

func uleb(n int) string {
	var buf [binary.MaxVarintLen64]byte
	return string(binary.AppendUvarint(buf[:0], uint64(n)))
}

func sized(s string) string { return uleb(len(s)) + s }

func typeList(types []Type) string {
	list := uleb(len(types))
	for _, t := range types {
		list += op(byte(t))
	}
	return list
}

func (m *Module) typeIndex(sig Signature) int {
	encoded := op(format.TypeFunc) + typeList(sig.Params) + typeList(sig.Results)
	if i := slices.Index(m.types, encoded); i >= 0 {
		return i
	}
	m.types = append(m.types, encoded)
	return m.sections[format.SectionType].add(encoded)
}

func (m *Module) addImport(module, name string, kind byte, description string) {
	m.sections[format.SectionImport].add(sized(module), sized(name), op(kind), description)
}

func (m *Module) addExport(name string, kind byte, index int) {
	m.sections[format.SectionExport].add(sized(name), op(kind), uleb(index))
}

func (m *Module) addCallee(name string, sig Signature) Callee {
	m.names = append(m.names, name)
	return Callee{index: len(m.names) - 1, sig: sig}
}

// ImportFunc imports a function.
func (m *Module) ImportFunc(module, name string, sig Signature) Callee {
	m.addImport(module, name, format.KindFunc, uleb(m.typeIndex(sig)))
	m.imported = append(m.imported, m.addCallee(name, sig))
	return m.imported[len(m.imported)-1]
}

// ImportGlobal imports a mutable global.
func (m *Module) ImportGlobal(module, name string, t Type) Var {
	m.addImport(module, name, format.KindGlobal, op(byte(t), mutable))
	return m.nextGlobal(t)
}

// ImportMemoryAndTable imports what another module declared with ShareMemoryAndTable.
func (m *Module) ImportMemoryAndTable(module string) {
	m.addImport(module, memoryName, format.KindMemory, op(noMax, 0))
	m.addImport(module, tableName, format.KindTable, op(format.TypeFuncRef, noMax, 0))
}

// ShareMemoryAndTable declares and exports a memory of at least
// size bytes, and a function table that starts with the given functions.
func (m *Module) ShareMemoryAndTable(size int, table []Callee) {
	m.addExport(memoryName, format.KindMemory, m.sections[format.SectionMemory].add(op(noMax), uleb(pages(size))))
	m.addExport(tableName, format.KindTable, m.sections[format.SectionTable].add(op(format.TypeFuncRef, noMax), uleb(len(table))))
	const active = 0
	m.segments = append(m.segments, segment{op(active) + Const(I32, 0).code + op(format.OpEnd), table})
}

func pages(size int) int { return (size + PageSize - 1) / PageSize }

// Global declares and exports a mutable global that starts at zero.
func (m *Module) Global(name string, t Type) Var {
	m.sections[format.SectionGlobal].add(op(byte(t), mutable), Const(t, 0).code, op(format.OpEnd))
	m.addExport(name, format.KindGlobal, m.globals)
	return m.nextGlobal(t)
}

func (m *Module) nextGlobal(t Type) Var {
	index := uleb(m.globals)
	m.globals++
	return Var{Expr{t, op(format.OpGlobalGet) + index}, op(format.OpGlobalSet) + index}
}

// Func declares a function. Its body may be written at any time before Encode.
func (m *Module) Func(name string, sig Signature) *Func {
	m.sections[format.SectionFunction].add(uleb(m.typeIndex(sig)))
	f := &Func{Callee: m.addCallee(name, sig), module: m}
	m.funcs = append(m.funcs, f)
	return f
}

// Export exports a function under its name.
func (m *Module) Export(f Callee) { m.exported = append(m.exported, f) }

// Encode finishes the module and returns it in the binary format. Call it once.
func (m *Module) Encode() []byte {
	// Functions were numbered as they came, but the format puts imports first.
	final := make([]string, len(m.names))
	for i, f := range m.imported {
		final[f.index] = uleb(i)
	}
	for i, f := range m.funcs {
		final[f.index] = uleb(len(m.imported) + i)
	}
	for _, f := range m.exported {
		m.sections[format.SectionExport].add(sized(m.names[f.index]), op(format.KindFunc), final[f.index])
	}
	for _, s := range m.segments {
		parts := []string{s.header, uleb(len(s.funcs))}
		for _, f := range s.funcs {
			parts = append(parts, final[f.index])
		}
		m.sections[format.SectionElement].add(parts...)
	}
	for _, f := range m.funcs {
		m.sections[format.SectionCode].add(sized(f.encode(final)))
	}
	out := []byte(format.Header)
	for id, s := range m.sections {
		if s.count > 0 {
			out = append(append(out, byte(id)), s.encode()...)
		}
	}
	// Names are for profilers and disassemblers.
	var names section
	for _, f := range m.funcs {
		names.add(final[f.index], sized(m.names[f.index]))
	}
	const functionNames = 1
	return append(append(out, format.SectionCustom), sized(sized("name")+op(functionNames)+names.encode())...)
}
