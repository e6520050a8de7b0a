// Package str is the string type and its commands. A string is always packed:
// its bytes are the entry's value, and a counter is its decimal text.
package str

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
)

// Family returns the string commands.
func Family() engine.Family {
	return engine.Family{
		Name:     "string",
		Kind:     engine.Kind{Type: engine.TypeString, Export: export, Encoding: encoding},
		Commands: append(append([]engine.Spec{}, valueCommands...), counterCommands...),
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
