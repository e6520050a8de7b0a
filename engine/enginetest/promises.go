package enginetest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
)

type placedKey struct {
	space int
	name  []byte
}

// keysOf returns the keys that a call may write: its own or, if it asks for more locks, all.
func (h *Harness) keysOf(call *engine.Call) (keys []placedKey) {
	names := [][]byte{}
	for _, i := range call.Spec.KeyPositions(nil, call.Args) {
		names = append(names, call.Args[i])
	}
	if call.Spec.Locks == nil {
		for _, name := range names {
			keys = append(keys, placedKey{h.Client.Space().Index(), name})
		}
		return keys
	}
	inAllSpaces(h.Client, func(tx *engine.Tx) {
		for space := range Spaces {
			tx.Select(space)
			tx.Scan(0, []byte("*"), 1<<30, func(name []byte, _ engine.Type) { names = append(names, slices.Clone(name)) })
		}
	})
	for space := range Spaces {
		for _, name := range names {
			keys = append(keys, placedKey{space, name})
		}
	}
	return keys
}

func inAllSpaces(client *engine.Client, body func(*engine.Tx)) {
	defer client.Select(client.Space().Index())
	_ = client.Do((*engine.Plan).AllSpaces, func(tx *engine.Tx) error {
		body(tx)
		return nil
	})
}

func eachKey(client *engine.Client, keys []placedKey, visit func(space int, k *engine.Key)) {
	inAllSpaces(client, func(tx *engine.Tx) {
		for _, key := range keys {
			tx.Select(key.space)
			visit(key.space, tx.Peek(key.name))
		}
	})
}

// elementSizes are the effects that carry any number of elements, by how many arguments make one.
var elementSizes = map[string]int{"rpush": 1, "sadd": 1, "hset": 2, "zadd": 2}

// describe writes the keys' contents in a form that does not depend on their representation.
func describe(client *engine.Client, keys []placedKey) string {
	var text strings.Builder
	eachKey(client, keys, func(space int, k *engine.Key) {
		if !k.Exists() {
			return
		}
		var facts []string
		k.Export(func(command string, args ...[]byte) {
			if len(args) == 0 {
				facts = append(facts, command)
			}
			size := elementSizes[command]
			if size == 0 {
				size = max(1, len(args))
			}
			for element := range slices.Chunk(args, size) {
				facts = append(facts, fmt.Sprintf("%s %q", command, element))
			}
		})
		if k.Type() != engine.TypeList {
			slices.Sort(facts)
		}
		fmt.Fprintf(&text, "%d %q %s until %d\n\t%s\n", space, k.Name(), k.Type(), k.Deadline(), strings.Join(facts, "\n\t"))
	})
	return text.String()
}

func (h *Harness) checkRollback(call *engine.Call, keys []placedKey, before string) {
	h.t.Helper()
	keysBefore := h.Client.Space().Usage()
	inAllSpaces(h.Client, func(tx *engine.Tx) {
		mark := tx.Savepoint()
		_ = tx.Invoke(call, engine.Discard)
		_ = tx.Invoke(call, engine.Discard) // A second write finds the key's image already saved.
		tx.Rollback(mark)
	})
	h.agree(call.Args, "after a rollback", describe(h.Client, keys), before)
	if got := h.Client.Space().Usage(); got.Keys != keysBefore.Keys || got.Volatile != keysBefore.Volatile {
		h.t.Fatalf("%q: a rollback changed the usage from %+v to %+v", call.Args, keysBefore, got)
	}
}

func (h *Harness) checkCopies(args [][]byte, keys []placedKey, want string) {
	h.t.Helper()
	if err := h.replica.Replay(h.unplayed); err != nil {
		h.t.Fatalf("%.80q: replaying its effects: %v", args, err)
	}
	h.unplayed = h.unplayed[:0]
	h.agree(args, "in a replica", describe(h.replica, keys), want)

	var exported engine.Effects
	eachKey(h.Client, keys, func(space int, k *engine.Key) { exported = exported.AppendKey(space, k) })
	if err := h.copies.Replay(exported); err != nil {
		h.t.Fatalf("%.80q: rebuilding its keys: %v", args, err)
	}
	h.agree(args, "in a copy", describe(h.copies, keys), want)
}

func (h *Harness) agree(args [][]byte, where, got, want string) {
	h.t.Helper()
	if got != want {
		Agree(h.t, fmt.Sprintf("%.80q: the data differs %s", args, where), got, want)
	}
}

// Agree ends the test, and shows where, if two descriptions of data differ.
func Agree(t testing.TB, complaint, got, want string) {
	t.Helper()
	if got == want {
		return
	}
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	from := max(strings.LastIndexByte(got[:same], '\n')+1, same-100)
	t.Fatalf("%s\n got %.300s\nwant %.300s", complaint, got[from:], want[from:])
}
