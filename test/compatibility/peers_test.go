//go:build interop

package compatibility

import (
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/test/peer"
)

var (
	dataGroups = strings.Fields("bitmap generic geo hash hyperloglog list pubsub set sorted-set stream string transactions")
	// These only move data between Redis servers, or test their internals.
	leftOut = strings.Fields("migrate pfdebug pfselftest xidmprecord")
)

func TestDataCommandsHaveThePeersOptionsAndErrors(t *testing.T) {
	brink := dial(t, peer.StartNode(t))
	ours, seen := readManual(t, brink), map[string]bool{}
	for _, program := range []string{"valkey", "redis"} {
		server, err := peer.Start(peer.Command(program)...)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(server.Stop)
		reference := dial(t, server.Address())
		theirs, rows := readManual(t, reference), reference.Command(t.Context()).Val()
		for _, name := range sortedNames(theirs) {
			command := theirs[name].(manual)
			if !slices.Contains(dataGroups, command["group"].(string)) || slices.Contains(leftOut, name) {
				continue
			}
			own, found := ours[name].(manual)
			if !found {
				t.Errorf("%s has %s", program, name)
				continue
			}
			for _, option := range options(command) {
				if !strings.Contains(own["summary"].(string), option) {
					t.Errorf("%s has %s %s", program, name, option)
				}
			}
			if !seen[name] { // Where they disagree, Valkey is the reference.
				seen[name] = true
				compareArityErrors(t, brink, reference, rows[name])
			}
		}
	}
}

// options returns the keywords among the arguments of a command, or of an argument.
func options(of manual) (words []string) {
	if word, ok := of["token"].(string); ok {
		words = append(words, word)
	}
	arguments, _ := of["arguments"].([]any)
	for _, argument := range arguments {
		words = append(words, options(argument.(manual))...)
	}
	return words
}

func compareArityErrors(t *testing.T, brink, reference *redis.Client, row *redis.CommandInfo) {
	counts := []int{-int(row.Arity) - 1}
	if row.Arity > 0 {
		counts = []int{int(row.Arity) - 1, int(row.Arity) + 1}
	}
	for _, count := range counts {
		if count == 0 {
			continue
		}
		args := append([]any{row.Name}, slices.Repeat([]any{"1"}, count-1)...)
		if got, want := brink.Do(t.Context(), args...).String(), reference.Do(t.Context(), args...).String(); got != want {
			t.Errorf(" got %s\nwant %s", got, want)
		}
	}
}
