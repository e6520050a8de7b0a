package linked

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
)

// Random commands of every family go through an edge. Each read must then get
// what the owner replies just before it or just after.
func TestEveryReadAgreesWithTheOwner(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("../../engine/family/*/testdata/*.grammar")
	if len(paths) == 0 {
		t.Fatal("no grammars")
	}
	commands := enginetest.New(t).Engine.Commands()
	owner := startOwner(t)
	edge := owner.startEdge()
	for i, path := range paths {
		hello := []string{"hello 2", "hello 3"}[i%2]
		direct, c, grammar := owner.connect(hello), edge.connect(hello, "flushall"), enginetest.LoadGrammar(t, path, 1)
		for range 300 {
			sample := grammar.Next()
			spec, err := commands.Resolve(sample.Args)
			switch {
			case err != nil || spec.Flags&(engine.Blocking|engine.Local) != 0:
			case spec.Flags&engine.ReadOnly == 0 || sample.Mark == "?":
				c.try(sample)
			default:
				if before, got, after := direct.try(sample), c.try(sample), direct.try(sample); got != before && got != after {
					t.Fatalf("%.60q\n edge: %.300s\nowner: %.300s", sample.Args, got, after)
				}
			}
		}
	}
}

// try returns a reply, with its words sorted if their order means nothing.
func (c *client) try(sample enginetest.Sample) string {
	var out resp.Writer
	out.Command(sample.Args)
	must(c.conn.Write(out.Buffer))(c.t)
	reply := c.read()
	if sample.Mark == "" {
		return reply
	}
	words := strings.FieldsFunc(reply, func(r rune) bool { return strings.ContainsRune("[ ]", r) })
	slices.Sort(words)
	return strings.Join(words, " ")
}
