// Package format names the numbers of WebAssembly's binary format.
package format

// Magic is how every WebAssembly binary starts.
const Magic = "\x00asm"

// Header adds the version.
const Header = Magic + "\x01\x00\x00\x00"

// The sections.
const (
	SectionCustom = iota
	SectionType
	SectionImport
	SectionFunction
	SectionTable
	SectionMemory
	SectionGlobal
	SectionExport
	SectionStart
	SectionElement
	SectionCode
	SectionData
	SectionDataCount

	// SectionOrder lists the sections as they must come.
	SectionOrder = "\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0c\x0a\x0b"
)

// The kinds of import and export, and the types.
const (
	KindFunc   = 0
	KindTable  = 1
	KindMemory = 2
	KindGlobal = 3

	TypeI32       = 0x7F
	TypeI64       = 0x7E
	TypeF64       = 0x7C
	TypeV128      = 0x7B
	TypeFuncRef   = 0x70
	TypeExternRef = 0x6F
	TypeFunc      = 0x60
	TypeEmpty     = 0x40
)

// The opcodes.
const (
	OpUnreachable        = 0x00
	OpNop                = 0x01
	OpBlock              = 0x02
	OpLoop               = 0x03
	OpIf                 = 0x04
	OpElse               = 0x05
	OpEnd                = 0x0B
	OpBr                 = 0x0C
	OpBrIf               = 0x0D
	OpBrTable            = 0x0E
	OpReturn             = 0x0F
	OpCall               = 0x10
	OpCallIndirect       = 0x11
	OpReturnCall         = 0x12
	OpReturnCallIndirect = 0x13
	OpDrop               = 0x1A
	OpSelect             = 0x1B
	OpSelectTyped        = 0x1C
	OpLocalGet           = 0x20
	OpLocalSet           = 0x21
	OpLocalTee           = 0x22
	OpGlobalGet          = 0x23
	OpGlobalSet          = 0x24
	OpTableGet           = 0x25
	OpTableSet           = 0x26
	OpFirstAccess        = 0x28
	OpLoad8              = 0x2D
	OpLoad16             = 0x2F
	OpStore8             = 0x3A
	OpStore16            = 0x3B
	OpLastAccess         = 0x3E
	OpMemorySize         = 0x3F
	OpMemoryGrow         = 0x40
	OpI32Const           = 0x41
	OpI64Const           = 0x42
	OpF32Const           = 0x43
	OpF64Const           = 0x44
	OpFirstNumeric       = 0x45
	OpI32Eq              = 0x46
	OpI32Lt              = 0x48
	OpI32Add             = 0x6A
	OpI32Sub             = 0x6B
	OpI32Or              = 0x72
	OpI32ShrU            = 0x76
	OpLastNumeric        = 0xC4
	OpRefNull            = 0xD0
	OpRefIsNull          = 0xD1
	OpRefFunc            = 0xD2
	OpMisc               = 0xFC
	OpVector             = 0xFD
)

// These follow OpMisc.
const (
	MiscLastTruncation = 7
	MiscMemoryInit     = 8
	MiscMemoryCopy     = 10
	MiscMemoryFill     = 11
	MiscTableInit      = 12
	MiscTableGrow      = 15
	MiscTableSize      = 16
	MiscTableFill      = 17
)

// These follow OpVector.
const (
	VectorLastAccess      = 11
	VectorConst           = 12
	VectorShuffle         = 13
	VectorFirstLane       = 21
	VectorLastLane        = 34
	VectorFirstLaneAccess = 84
	VectorLastLaneAccess  = 91
	VectorLoad32Zero      = 92
	VectorLoad64Zero      = 93
	VectorLast            = 255
)
