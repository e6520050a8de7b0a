package precompiled

import (
	"strings"

	"github.com/brinkcache/brink/wasm"
)

// The modules that a module may import from.
const (
	abiModule  = "brink"
	wasiModule = "wasi_snapshot_preview1"
)

// The imports of the meters. A module cannot ask for them, as they have no dot.
const (
	refuelName = "refuel"
	growName   = "grow"
	sizeName   = "size"
)

const (
	// hostCallFuel is what it costs to leave the module, and bytesPerFuel how much a unit copies.
	hostCallFuel, bytesPerFuel = 50, 1 << bytesPerFuelShift
	// maxReplyDepth bounds the nesting of a reply, for the clients that must parse it.
	maxReplyDepth = 1000
	// maxDeclaredBytes bounds a name or a list of flags.
	maxDeclaredBytes = 256
)

type hostFunc = wasm.HostFunc[*instance]

// provide describes an import. Its types are spelled "iI:i", for (i32, i64) -> i32.
func provide(name, types string, call func(*instance, []uint64)) hostFunc {
	list := func(letters string) (types []wasm.Type) {
		for _, letter := range letters {
			types = append(types, map[rune]wasm.Type{'i': wasm.I32, 'I': wasm.I64}[letter])
		}
		return types
	}
	params, results, _ := strings.Cut(types, ":")
	return hostFunc{Name: name, Signature: wasm.Signature{Params: list(params), Results: list(results)}, Call: func(in *instance, stack []uint64) {
		in.burn(hostCallFuel)
		call(in, stack)
	}}
}

func abiFunctions() []hostFunc {
	return []hostFunc{
		provide(refuelName, "i:i", (*instance).refuel),
		provide(growName, "i:i", (*instance).grow),
		provide(sizeName, ":i", func(in *instance, stack []uint64) { stack[0] = uint64(in.pages) }),

		provide(abiModule+".library", "ii:", (*instance).library),
		provide(abiModule+".flags", "iiii:", (*instance).flags),
		provide(abiModule+".next", ":i", (*instance).next),
		provide(abiModule+".number", ":I", func(in *instance, stack []uint64) { stack[0] = uint64(in.current.Number) }),
		provide(abiModule+".text", "i:", (*instance).text),
		provide(abiModule+".word", "ii:", (*instance).word),
		provide(abiModule+".call", ":", (*instance).command),
		provide(abiModule+".reply", "iIi:", (*instance).reply),
	}
}

func (in *instance) refuel(stack []uint64) {
	if int32(stack[0]) < 0 {
		in.trap("stack overflow")
	}
	in.burn(wasm.FuelSlice + 1)
	stack[0] = wasm.FuelSlice
}

// grow stands for memory.grow. Real memory cannot shrink again, so it may be larger than the module is told.
func (in *instance) grow(stack []uint64) {
	const failed = 1<<32 - 1
	before, more := in.pages, uint64(uint32(stack[0]))
	in.needs(more * wasm.PageSize)
	in.burn(int(more) * wasm.PageSize / bytesPerFuel)
	if in.sandbox.Memory((before+int(more))*wasm.PageSize) == nil {
		stack[0] = failed
		return
	}
	in.pages += int(more)
	stack[0] = uint64(before)
}

// view returns part of the module's memory, and charges for copying it.
func (in *instance) view(address, size uint64) []byte {
	memory := in.sandbox.Memory(0)
	address = uint64(uint32(address))
	if size > uint64(len(memory)) || address+size > uint64(len(memory)) {
		in.trap("out of bounds memory access")
	}
	in.burn(int(size) / bytesPerFuel)
	return memory[address : address+size]
}

// slice is view for an address and a length that are both i32.
func (in *instance) slice(pair []uint64) []byte { return in.view(pair[0], uint64(uint32(pair[1]))) }

// declared returns text that describes the module.
func (in *instance) declared(pair []uint64) string {
	text := in.slice(pair)
	switch {
	case in.loading == nil:
		in.trap("a library and its flags can be declared only while it initialises")
	case len(text) > maxDeclaredBytes:
		in.trap("a name or a list of flags is over the limit of %d bytes", maxDeclaredBytes)
	}
	return string(text)
}

func (in *instance) library(stack []uint64) {
	name := in.declared(stack)
	in.loading.Name = name
}

func (in *instance) flags(stack []uint64) {
	name, flags := in.declared(stack), in.declared(stack[2:])
	for i := range in.loading.Functions {
		if f := &in.loading.Functions[i]; f.Name == name {
			f.Flags = flags
			return
		}
	}
	in.trap("flags are declared for %q, which is not exported", name)
}

func (in *instance) next(stack []uint64) {
	var ok bool
	if in.current, ok = in.inbox.Next(); !ok {
		in.trap("there is no value left to read")
	}
	stack[0] = uint64(in.current.Kind)
}

func (in *instance) text(stack []uint64) {
	copy(in.view(stack[0], uint64(len(in.current.Text))), in.current.Text)
}

func (in *instance) word(stack []uint64) {
	word := in.slice(stack)
	in.needs(uint64(len(word)))
	AddText(&in.words, String, word)
}

func (in *instance) command([]uint64) {
	if in.loading != nil {
		in.trap("a command was called while the library initialised")
	}
	in.args = in.args[:0]
	for word, ok := in.words.Next(); ok; word, ok = in.words.Next() {
		in.args = append(in.args, word.Text)
	}
	in.inbox.Reset()
	in.current, in.inbox.limit = Value{}, in.limit // A few words can ask for a reply far larger than the data.
	fuel, overhead := in.host.Command(in.args, &in.inbox)
	in.words.Reset()
	in.overhead = overhead
	in.needs(0)
	in.burn(fuel + in.inbox.size()/bytesPerFuel)
}

// reply adds a value to the reply, and sees that the values make up exactly one.
func (in *instance) reply(stack []uint64) {
	kind, number := Kind(stack[0]), int64(stack[1])
	switch {
	case len(in.owed) == 0:
		in.trap("the reply is already complete")
	case kind > Array:
		in.trap("there is no kind of value %d", kind)
	case kind == Array && number < 0:
		in.trap("an array has a length of %d", number)
	case kind.hasText():
		text := in.view(stack[2], uint64(number))
		in.needs(uint64(len(text)))
		AddText(&in.outbox, kind, text)
	default:
		in.needs(0)
		in.outbox.Add(kind, number)
	}
	in.owed[len(in.owed)-1]--
	if kind == Array {
		if len(in.owed) > maxReplyDepth {
			in.trap("the reply is nested more than %d deep", maxReplyDepth)
		}
		in.owed = append(in.owed, number)
	}
	for len(in.owed) > 0 && in.owed[len(in.owed)-1] == 0 {
		in.owed = in.owed[:len(in.owed)-1]
	}
}
