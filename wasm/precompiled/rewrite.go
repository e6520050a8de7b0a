package precompiled

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/brinkcache/brink/wasm"
	"github.com/brinkcache/brink/wasm/internal/format"
)

// MaxSize is the size of the largest module. It leaves room for a Go program with much of the standard library.
const MaxSize = 16 << 20

// Limits on the parts of a module, well above what compilers emit. Without them
// a few bytes could ask the compiler or each instance for gigabytes.
const (
	maxItems      = 200_000 // types, functions or segments
	maxParams     = 128
	maxResults    = 16
	maxImports    = 1000
	maxGlobals    = 1000 // each is reset for each call
	maxExports    = 1000
	maxTables     = 8
	maxTableItems = 1 << 18
)

// The names that a rewritten module exports.
const (
	// dispatcherName takes the number of an entry point, and calls it.
	dispatcherName = "call"
	globalPrefix   = "global "
	functionPrefix = "function "
)

// initializerName is the export with which a WASI library starts its language's runtime.
const initializerName = "_initialize"

// A rewritten module is one that can be run within limits.
type rewritten struct {
	binary []byte
	// Its entry points are the functions with these names, and then those that initialise it.
	functions    []string
	initializers int
	globals      []string // the exports of those that can change
	pages        int      // of memory, at the start
}

// A rewriter copies a module section by section. What it adds is out of the module's reach, because
// every index is checked: its imports come before the module's functions, and all else after.
type rewriter struct {
	rewritten
	imports  map[string]signature
	sections [format.SectionDataCount + 1]vector

	types       []signature
	funcs       []int // the type of each
	imported    int
	globalCount int
	entries     []int // the functions that the dispatcher calls
	starts      []int

	merges, flow int // what its code will cost the compiler
}

// A signature holds value types.
type signature struct{ params, results string }

func rewrite(binary []byte, imports map[string]signature) (_ *rewritten, err error) {
	defer catchRefusal(&err)
	atMost(len(binary), MaxSize, "bytes")
	if !bytes.HasPrefix(binary, []byte(format.Header)) {
		refuse("it does not start as a core module of version 1 does")
	}
	m := &rewriter{imports: imports}
	sections := splitSections(&reader{binary, len(format.Header)})
	each := func(id int, what string, most int, item func(*reader)) {
		if r := sections[id]; r != nil {
			for range r.count(what, most) {
				item(r)
			}
			r.end()
		}
	}
	each(format.SectionType, "types", maxItems, m.readType)
	m.importMeters()
	each(format.SectionImport, "imports", maxImports, m.readImport)
	each(format.SectionFunction, "functions", maxItems, m.readFunction)
	each(format.SectionTable, "tables", maxTables, m.readTable)
	each(format.SectionMemory, "memories", 1, m.readMemory)
	each(format.SectionGlobal, "globals", maxGlobals, m.readGlobal)
	if r := sections[format.SectionStart]; r != nil {
		m.starts = append(m.starts, r.index("function", len(m.funcs)))
		r.end()
	}
	each(format.SectionExport, "exports", maxExports, m.readExport)
	each(format.SectionElement, "element segments", maxItems, m.readElements)
	each(format.SectionCode, "function bodies", maxItems, m.readBody)
	each(format.SectionData, "data segments", maxItems, m.readData)
	if r := sections[format.SectionDataCount]; r != nil {
		m.sections[format.SectionDataCount].count = r.uint()
		r.end()
	}
	return m.finish(), nil
}

func splitSections(r *reader) (sections [format.SectionDataCount + 1]*reader) {
	for allowed := format.SectionOrder; r.left() > 0; {
		id := r.byte()
		if id > format.SectionDataCount {
			r.unsupported("section", int(id))
		}
		if id != format.SectionCustom {
			i := strings.IndexByte(allowed, id)
			if i < 0 {
				r.malformed("section %d is out of order", id)
			}
			allowed = allowed[i+1:]
		}
		sections[id] = r.part()
	}
	return sections
}

func (m *rewriter) addType(s signature) int {
	m.sections[format.SectionType].add().op(format.TypeFunc).sized([]byte(s.params)).sized([]byte(s.results))
	return m.sections[format.SectionType].count - 1
}

func (m *rewriter) readType(r *reader) {
	list := func(what string, most int) string {
		types := make([]byte, r.count(what, most))
		for i := range types {
			types[i] = r.valueType()
		}
		return string(types)
	}
	if form := r.byte(); form != format.TypeFunc {
		r.unsupported("type", int(form))
	}
	s := signature{list("parameters", maxParams), list("results", maxResults)}
	m.types = append(m.types, s)
	m.addType(s)
}

func (m *rewriter) addImport(name string, typeIndex int) {
	m.sections[format.SectionImport].add().sized([]byte(wasm.HostModule)).sized([]byte(name)).indexed(format.KindFunc, typeIndex)
}

func (m *rewriter) importMeters() {
	for _, name := range [meterImports]string{importRefuel: refuelName, importGrow: growName, importSize: sizeName} {
		m.addImport(name, m.addType(m.imports[name]))
	}
}

func (m *rewriter) readImport(r *reader) {
	from := r.name()
	name := from + "." + r.name()
	want, known := m.imports[name]
	if from == wasm.HostModule || from == wasm.SharedModule {
		refuse("it imports %.80q, as compiled Lua does: load the Lua source instead", name)
	}
	if r.byte() != format.KindFunc || !known {
		refuse("it imports %.80q, which is not a function of %s or %s", name, abiModule, wasiModule)
	}
	typeIndex := r.index("type", len(m.types))
	if m.types[typeIndex] != want {
		refuse("it imports %q with the wrong parameters or results", name)
	}
	m.addImport(name, typeIndex)
	m.funcs = append(m.funcs, typeIndex)
	m.imported++
}

func (m *rewriter) readFunction(r *reader) {
	m.funcs = append(m.funcs, r.index("type", len(m.types)))
	m.sections[format.SectionFunction].add().uint(m.funcs[len(m.funcs)-1])
}

// function reads the index of a function, and returns the one that it now has.
func (m *rewriter) function(r *reader) int { return meterImports + r.index("function", len(m.funcs)) }

func (m *rewriter) readTable(r *reader) {
	start := r.at
	r.valueType()
	atMost(r.limits(), maxTableItems, "table entries")
	m.sections[format.SectionTable].add().op(r.since(start)...)
}

func (m *rewriter) readMemory(r *reader) {
	start := r.at
	m.pages = r.limits()
	m.sections[format.SectionMemory].add().op(r.since(start)...)
}

func (m *rewriter) addExport(name string, kind byte, index int) {
	m.sections[format.SectionExport].add().sized([]byte(name)).indexed(kind, index)
}

func (m *rewriter) readGlobal(r *reader) {
	valueType, mutable := r.valueType(), r.byte()
	if mutable != 0 {
		if !isNumber(valueType) {
			refuse("global %d can change and is not a number, so it could not be reset between calls", m.globalCount)
		}
		name := fmt.Sprint(globalPrefix, m.globalCount)
		m.globals = append(m.globals, name)
		m.addExport(name, format.KindGlobal, m.globalCount)
	}
	m.copyConstant(r, m.sections[format.SectionGlobal].add().op(valueType, mutable))
	m.globalCount++
}

// copyConstant copies a constant expression.
func (m *rewriter) copyConstant(r *reader, w *writer) {
	start := r.at
	switch opcode := r.byte(); opcode {
	case format.OpRefFunc:
		w.indexed(opcode, m.function(r))
	case format.OpI32Const, format.OpI64Const, format.OpF32Const, format.OpF64Const, format.OpRefNull, format.OpVector:
		skipImmediates(r, opcode)
		w.op(r.since(start)...)
	default:
		r.malformed("not a constant")
	}
	if r.byte() != format.OpEnd {
		r.malformed("a constant must be one instruction")
	}
	w.op(format.OpEnd)
}

func (m *rewriter) readExport(r *reader) {
	name := r.name()
	if r.byte() != format.KindFunc {
		r.uint()
		return
	}
	f := r.index("function", len(m.funcs))
	m.addExport(functionPrefix+name, format.KindFunc, meterImports+f) // Code may take a reference to what is exported.
	switch {
	case name == initializerName:
		m.starts = append(m.starts, f)
	case name == "_start":
		refuse("it is a program with _start, not a library: build Go with -buildmode=c-shared, and C with -mexec-model=reactor")
	case strings.HasPrefix(name, "_"):
	case m.types[m.funcs[f]] != signature{}:
		refuse("the export %.80q has parameters or results", name)
	default:
		m.functions, m.entries = append(m.functions, name), append(m.entries, f)
	}
}

func (m *rewriter) readElements(r *reader) {
	const inactive, namesTable, hasExpressions = 1, 2, 4
	flags := r.index("kind of element segment", 2*hasExpressions)
	w := m.sections[format.SectionElement].add().uint(flags)
	if flags&inactive == 0 {
		if flags&namesTable != 0 {
			w.uint(r.uint())
		}
		m.copyConstant(r, w)
	}
	if flags&(inactive|namesTable) != 0 {
		w.op(r.byte())
	}
	count := r.count("table entries", maxTableItems)
	w.uint(count)
	for range count {
		if flags&hasExpressions != 0 {
			m.copyConstant(r, w)
		} else {
			w.uint(m.function(r))
		}
	}
}

func (m *rewriter) readData(r *reader) {
	const passive, namesMemory = 1, 2
	flags := r.index("kind of data segment", namesMemory+1)
	w := m.sections[format.SectionData].add().uint(flags)
	if flags == namesMemory {
		w.uint(r.index("memory", 1))
	}
	if flags == passive {
		w.sized(r.bytes(r.uint()))
		return
	}
	offset := *r
	m.copyConstant(r, w)
	data := r.bytes(r.uint())
	if offset.byte() != format.OpI32Const || uint64(offset.address())+uint64(len(data)) > uint64(m.pages)*wasm.PageSize {
		r.malformed("a data segment lies outside memory")
	}
	w.sized(data)
}

func (m *rewriter) finish() *rewritten {
	switch {
	case m.sections[format.SectionCode].count != m.sections[format.SectionFunction].count:
		refuse("malformed: it has %d functions and %d bodies", m.sections[format.SectionFunction].count, m.sections[format.SectionCode].count)
	case m.sections[format.SectionMemory].count == 0:
		refuse("it has no memory")
	case len(m.functions) == 0:
		refuse("it exports no function")
	}
	m.initializers = len(m.starts)
	m.addDispatcher(slices.Concat(m.entries, m.starts))
	out := writer(format.Header)
	for _, id := range []byte(format.SectionOrder) {
		if section := &m.sections[id]; section.count > 0 {
			out.op(id).sized(*new(writer).uint(section.count).op(section.writer...))
		}
	}
	m.binary = out
	return new(m.rewritten)
}
