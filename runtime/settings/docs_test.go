package settings

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var rewrite = flag.Bool("rewrite", false, "write the generated part of docs/settings.md")

const (
	docsPath   = "../../docs/settings.md"
	docsMarker = "<!-- The rest is generated: go test ./runtime/settings -rewrite -->\n"
)

func reference() string {
	var rows, ignored []string
	for _, row := range Table() {
		if row.NoEffect {
			ignored = append(ignored, "`"+row.Name+"`")
			continue
		}
		initial, live := "none", ""
		if row.Default != "" {
			initial = "`" + row.Default + "`"
		}
		if row.Live {
			live = "yes"
		}
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s | %s |\n", strings.Join(row.Names(), "`, `"), initial, live, row.Help))
	}
	return "\n## All settings\n\n| Name | Default | `CONFIG SET` | Meaning |\n|---|---|---|---|\n" + strings.Join(rows, "") +
		"\n## Accepted without effect\n\nThese tune Redis's internals. Brink remembers their values for `CONFIG GET`, and does nothing else with them:\n" +
		strings.Join(ignored, ", ") + ".\n"
}

func TestDocsAreCurrent(t *testing.T) {
	page, err := os.ReadFile(docsPath)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(page), docsMarker)
	switch want := prose + docsMarker + reference(); {
	case *rewrite:
		if err := os.WriteFile(docsPath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	case string(page) != want:
		t.Error("docs/settings.md is out of date: run go test ./runtime/settings -rewrite")
	}
}
