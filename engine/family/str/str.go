// Package str is the string type and its commands. A string is always packed:
// its bytes are the entry's value, and a counter is its decimal text.
package str

import (
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
)

// MaxLength is the longest string, in bytes. It is Redis's, which clients rely on.
const MaxLength = 512 << 20

const (
	reads  = engine.ReadOnly | engine.Fast
	writes = engine.Write | engine.Fast
	grows  = engine.Write | engine.DenyOOM
)

// The effects of writes inside a string.
const (
	effectOverwrite = "setrange"
	effectAppend    = "append"
)

// Family returns the string commands.
func Family() engine.Family {
	return engine.Family{
		Name:     "string",
		Kind:     engine.Kind{Type: engine.TypeString, Export: export, Exporter: newExporter, Encoding: encoding},
		Commands: slices.Concat(getCommands, setCommands, conditionCommands, rangeCommands, counterCommands, increxCommands, lcsCommands),
	}
}

func export(k *engine.Key, emit engine.Emit) { emit(engine.EffectSet, k.Bytes()) }

func encoding(k *engine.Key) string {
	const longestEmbedded = 44
	if _, ok := number.ParseInt(k.Bytes()); ok {
		return "int"
	}
	if len(k.Bytes()) <= longestEmbedded {
		return "embstr"
	}
	return "raw"
}

// Overwrite writes data at an offset of a string or a missing key, after zeros
// if the string is shorter than that. data must not be empty or a view of k.
func Overwrite(k *engine.Key, offset int, data []byte) {
	length := len(k.Bytes())
	at, end := min(offset, length), offset+len(data)
	window := k.Splice(engine.TypeString, at, min(end, length)-at, end-at)
	clear(window[:offset-at])
	copy(window[offset-at:], data)
	if k.Changed() {
		k.Record(effectOverwrite, k.Tx().FormatInt(int64(offset)), data)
	}
}

func extend(k *engine.Key, data []byte) {
	copy(k.Splice(engine.TypeString, len(k.Bytes()), 0, len(data)), data)
	k.Record(effectAppend, data)
}
