package enginetest

import (
	"bytes"
	"slices"

	"github.com/brinkcache/brink/engine"
)

// Contents writes all of an engine's live keys, in a form that does not depend on their representation.
func Contents(e *engine.Engine) string {
	client := e.NewClient(nil)
	defer client.Close()
	var keys []placedKey
	inAllSpaces(client, func(tx *engine.Tx) {
		for space := range e.Spaces() {
			tx.Select(space)
			first := len(keys)
			tx.Scan(0, []byte("*"), 1<<30, func(name []byte, _ engine.Type) { keys = append(keys, placedKey{space, bytes.Clone(name)}) })
			slices.SortFunc(keys[first:], func(a, b placedKey) int { return bytes.Compare(a.name, b.name) })
		}
	})
	return describe(client, keys)
}
