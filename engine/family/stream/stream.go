// Package stream is the stream type and its commands.
//
// A stream is a B+tree of blocks, each of which packs a hundred entries or so. A
// consumer group keeps its pending entries in trees of the same kind. Code
// outside the engine follows a stream through a [Reader].
package stream

import (
	"slices"

	"github.com/brinkcache/brink/engine"
)

// Family returns the stream commands.
func Family() engine.Family {
	return engine.Family{
		Name: "stream",
		Kind: engine.Kind{Type: engine.TypeStream, Export: export, Exporter: newExporter, Encoding: func(*engine.Key) string { return "stream" }},
		Commands: slices.Concat(addCommands, dedupCommands, deleteCommands, readCommands,
			groupCommands, readGroupCommands, pendingCommands, claimCommands, infoCommands, effectCommands),
	}
}
