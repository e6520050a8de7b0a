//go:build linux

package limits

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/brinkcache/brink/engine/enginetest"
)

var (
	number   = regexp.MustCompile(`^[-(#]?\d[\d.]*$`)
	option   = regexp.MustCompile(`^[a-zA-Z]{2,12}$`)
	extremes = []string{"2000000000", "-2000000000", "4294967295", "4611686018427387904", "9223372036854775807", "-9223372036854775808", "1e308", "1e-320"}
)

// samples is how many commands of each grammar are tried.
const samples = 500

// tryExtremeNumbers puts huge numbers in each place where some form of a command of any family takes a number.
func tryExtremeNumbers(t *testing.T, brink program) {
	grammars, _ := filepath.Glob("../../engine/family/*/testdata/*.grammar")
	if len(grammars) == 0 {
		t.Fatal("there are no grammars")
	}
	for _, path := range grammars {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			n, grammar, tried := brink.start(t), enginetest.LoadGrammar(t, path, 1), map[string]int{}
			for range samples {
				var args []string
				for _, arg := range grammar.Next().Args {
					args = append(args, string(arg))
				}
				for i := 1; i < len(args); i++ {
					place := fmt.Sprint(args[0], min(i, 6), option.FindString(args[i-1]))
					if number.MatchString(args[i]) && tried[place] < 2 {
						tried[place]++
						for _, extreme := range extremes {
							n.answers(t, slices.Replace(slices.Clone(args), i, i+1, extreme))
						}
					}
				}
				n.answers(t, args)
			}
		})
	}
}

// answers runs a command in a MULTI, where none blocks.
func (n *node) answers(t *testing.T, args []string) {
	n.raw(encode("multi") + encode(args...) + encode("exec"))
	n.next()
	if got := n.next(); got == closed || got == silent {
		t.Fatalf("%.60q: %s", args, got)
	}
}
