// Package compatibility holds the command table to the documentation and to Valkey's and Redis's.
package compatibility

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/test/peer"
)

var rewrite = flag.Bool("rewrite", false, "write the generated part of docs/compatibility.md")

const (
	docsPath   = "../../docs/compatibility.md"
	regenerate = "go test ./test/compatibility -rewrite"
	docsMarker = "<!-- The rest is generated: " + regenerate + " -->\n"
)

func dial(t *testing.T, address string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: address})
	t.Cleanup(func() { client.Close() })
	return client
}

// A manual is a reply to COMMAND DOCS, or any map inside one.
type manual = map[any]any

func readManual(t *testing.T, client *redis.Client) manual {
	reply, err := client.Do(t.Context(), "command", "docs").Result()
	if err != nil {
		t.Fatal(err)
	}
	return reply.(manual)
}

func sortedNames(m manual) (names []string) {
	for name := range m {
		names = append(names, name.(string))
	}
	slices.Sort(names)
	return names
}

func commandTable(commands manual) string {
	groups := map[string][]string{}
	for _, name := range sortedNames(commands) {
		command := commands[name].(manual)
		entry, group := "`"+strings.ToUpper(name)+"`", command["group"].(string)
		if subcommands, ok := command["subcommands"].(manual); ok {
			entry += " (" + strings.ToUpper(strings.ReplaceAll(strings.Join(sortedNames(subcommands), " "), name+"|", "")) + ")"
		}
		groups[group] = append(groups[group], entry)
	}
	table := "\n| Group | Commands |\n|---|---|\n"
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		table += fmt.Sprintf("| %s | %s |\n", group, strings.Join(groups[group], ", "))
	}
	return table
}

func TestDocsAreCurrent(t *testing.T) {
	page, err := os.ReadFile(docsPath)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(page), docsMarker)
	switch want := prose + docsMarker + commandTable(readManual(t, dial(t, peer.StartNode(t)))); {
	case *rewrite:
		if err := os.WriteFile(docsPath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	case string(page) != want:
		t.Error("docs/compatibility.md does not list today's commands: run", regenerate)
	}
}
