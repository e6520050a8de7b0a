package precompiled

// Magic is how every WebAssembly binary starts.
const Magic = "\x00asm"

const header = Magic + "\x01\x00\x00\x00"

const (
	sectionCustom = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount

	// sectionOrder lists the sections as they must come.
	sectionOrder = "\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0c\x0a\x0b"
)

const (
	kindFunc   = 0
	kindGlobal = 3

	typeI32       = 0x7F
	typeF64       = 0x7C
	typeV128      = 0x7B
	typeFuncRef   = 0x70
	typeExternRef = 0x6F
	typeFunc      = 0x60
	typeEmpty     = 0x40
)

func isNumber(valueType byte) bool { return valueType >= typeF64 && valueType <= typeI32 }

const (
	opUnreachable        = 0x00
	opNop                = 0x01
	opBlock              = 0x02
	opLoop               = 0x03
	opIf                 = 0x04
	opElse               = 0x05
	opEnd                = 0x0B
	opBr                 = 0x0C
	opBrIf               = 0x0D
	opBrTable            = 0x0E
	opReturn             = 0x0F
	opCall               = 0x10
	opCallIndirect       = 0x11
	opReturnCall         = 0x12
	opReturnCallIndirect = 0x13
	opDrop               = 0x1A
	opSelect             = 0x1B
	opSelectTyped        = 0x1C
	opLocalGet           = 0x20
	opLocalSet           = 0x21
	opLocalTee           = 0x22
	opGlobalGet          = 0x23
	opGlobalSet          = 0x24
	opTableGet           = 0x25
	opTableSet           = 0x26
	opFirstAccess        = 0x28
	opLastAccess         = 0x3E
	opMemorySize         = 0x3F
	opMemoryGrow         = 0x40
	opI32Const           = 0x41
	opI64Const           = 0x42
	opF32Const           = 0x43
	opF64Const           = 0x44
	opFirstNumeric       = 0x45
	opI32Eq              = 0x46
	opI32Lt              = 0x48
	opI32Add             = 0x6A
	opI32Sub             = 0x6B
	opI32Or              = 0x72
	opI32ShrU            = 0x76
	opLastNumeric        = 0xC4
	opRefNull            = 0xD0
	opRefIsNull          = 0xD1
	opRefFunc            = 0xD2
	opMisc               = 0xFC
	opVector             = 0xFD
)

// These follow opMisc.
const (
	miscLastTruncation = 7
	miscMemoryInit     = 8
	miscMemoryCopy     = 10
	miscMemoryFill     = 11
	miscTableSize      = 16
	miscTableFill      = 17
)

// These follow opVector.
const (
	vectorLastAccess      = 11
	vectorConst           = 12
	vectorShuffle         = 13
	vectorFirstLane       = 21
	vectorLastLane        = 34
	vectorFirstLaneAccess = 84
	vectorLastLaneAccess  = 91
	vectorLoad32Zero      = 92
	vectorLoad64Zero      = 93
	vectorLast            = 255
)
