package enginetest

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
)

var rewrite = flag.Bool("rewrite", false, "write the replies that transcripts get into their files")

// randomCommands is how many commands of a grammar Suite runs.
const randomCommands = 3000

// Suite runs the transcripts (*.txt) and grammars (*.grammar) in the package's testdata.
func Suite(t *testing.T, extra ...engine.Family) {
	transcripts, _ := filepath.Glob("testdata/*.txt")
	grammars, _ := filepath.Glob("testdata/*.grammar")
	if len(transcripts)+len(grammars) == 0 {
		t.Fatal("testdata is empty")
	}
	for _, path := range transcripts {
		t.Run(filepath.Base(path), func(t *testing.T) { New(t, extra...).Transcript(path) })
	}
	count := randomCommands
	if testing.Short() { // as under WebAssembly, which is ten times slower
		count /= 8
	}
	for _, path := range grammars {
		t.Run(filepath.Base(path), func(t *testing.T) {
			h, grammar := New(t, extra...), LoadGrammar(t, path, 1)
			for range count {
				h.Run(grammar.Next().Args)
			}
		})
	}
}

// Transcript runs a file of these lines, and ignores all others:
//
//	> GET key       a command; the next line is its reply, as Value.String writes it
//	@ advance 1.5s  moves the clock
//	@ sweep         runs the janitor
//	@ resp2         or resp3, chooses the protocol
//
// With -rewrite, the replies are written into the file for review.
func (h *Harness) Transcript(path string) {
	h.t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		h.t.Fatal(err)
	}
	var rewritten []string
	lines := strings.Split(string(text), "\n")
	for i := 0; i < len(lines); i++ {
		rewritten = append(rewritten, lines[i])
		if directive, ok := strings.CutPrefix(lines[i], "@ "); ok {
			h.direct(directive)
		}
		command, ok := strings.CutPrefix(lines[i], "> ")
		if !ok {
			continue
		}
		got, want := h.Do(command), ""
		if i+1 < len(lines) && lines[i+1] != "" && !strings.Contains("> @ # ", (lines[i+1] + " ")[:2]) {
			i++
			want = lines[i]
		}
		if rewritten = append(rewritten, got); got != want && !*rewrite {
			h.t.Errorf("%s:%d: %s\n got %s\nwant %s", path, i, command, got, want)
		}
	}
	if *rewrite {
		if err := os.WriteFile(path, []byte(strings.Join(rewritten, "\n")), 0o644); err != nil {
			h.t.Fatal(err)
		}
	}
}

func (h *Harness) direct(directive string) {
	switch verb, argument, _ := strings.Cut(directive, " "); verb {
	case "advance":
		d, err := time.ParseDuration(argument)
		if err != nil {
			h.t.Fatal(err)
		}
		h.Advance(d)
	case "sweep":
		h.Sweep()
	case "resp2", "resp3":
		h.RESP3 = verb == "resp3"
	default:
		h.t.Fatalf("unknown directive %q", directive)
	}
}
