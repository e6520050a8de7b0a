//go:build interop

// Package differential sends random commands to a Brink node and to a real
// server, and compares the replies, keyspace events and invalidations.
package differential

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/test/peer"
)

var (
	seed     = flag.Uint64("seed", 1, "the first seed")
	commands = flag.Int("commands", 5000, "commands for each grammar and protocol")
)

func TestSameReplies(t *testing.T) {
	paths, _ := filepath.Glob("../../engine/family/*/testdata/*.grammar")
	if len(paths) == 0 {
		t.Fatal("no grammars")
	}
	for _, path := range append(paths, "testdata/mixed.grammar") {
		for protocol := range uint64(2) {
			t.Run(fmt.Sprintf("%s/resp%d", filepath.Base(path), 2+protocol), func(t *testing.T) {
				compare(t, enginetest.LoadGrammar(t, path, 2**seed+protocol), protocol == 1)
			})
		}
	}
}

func compare(t *testing.T, grammar *enginetest.Grammar, resp3 bool) {
	server, err := peer.Start(peer.Command(grammar.Peer())...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	brink, reference := newSubject(t, peer.StartNode(t), resp3), newSubject(t, server.Address(), resp3)
	table := enginetest.New(t).Engine.Commands()
	for step := range *commands {
		sample := grammar.Next()
		spec := table.Lookup(sample.Args[0])
		blocks := spec != nil && spec.Flags&engine.Blocking != 0
		if got, want := brink.try(sample, blocks), reference.try(sample, blocks); got != want {
			t.Fatalf("step %d: %.60q\n brink: %.600s\n%s: %.600s", step, sample.Args, got, grammar.Peer(), want)
		}
	}
}

// normal writes what a grammar's mark says must match.
func normal(v enginetest.Value, mark string) string {
	if mark == "" || v.Kind == '-' {
		return v.String()
	}
	if mark == "?" {
		return fmt.Sprintf("%c of %d", v.Kind, len(v.Items))
	}
	size := 1
	if mark == "~2" {
		size = 2
	}
	var groups []string
	for group := range slices.Chunk(v.Items, size) {
		groups = append(groups, fmt.Sprint(group))
	}
	slices.Sort(groups)
	return string(v.Kind) + v.Text + strings.Join(groups, " ")
}
