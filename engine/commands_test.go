package engine_test

import (
	"bytes"
	"testing"

	"github.com/brinkcache/brink/engine/enginetest"
)

func TestANameFindsItsCommandInAnyCaseAndNoOtherNameDoes(t *testing.T) {
	commands := enginetest.New(t).Engine.Commands()
	for _, spec := range commands.All() {
		name := []byte(spec.Name)
		others := [][]byte{nil, append([]byte{0}, name...), append([]byte("xxxxxxxx"), name...), name[1:]}
		for i := range name {
			for _, bit := range []byte{0x20, 0x40, 0x80} {
				other := bytes.Clone(name)
				other[i] ^= bit
				others = append(others, other)
			}
		}
		for _, other := range append(others, name, bytes.ToUpper(name)) {
			if found, same := commands.Lookup(other) == spec, bytes.EqualFold(other, name); found != same {
				t.Errorf("%q finds %s: %v", other, name, found)
			}
		}
	}
}
