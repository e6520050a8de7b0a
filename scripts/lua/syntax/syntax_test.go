package syntax

import (
	"errors"
	"strings"
	"testing"
)

func TestTree(t *testing.T) {
	for source, want := range map[string]string{
		"return -a ^ 2 + 1 < b or c":  "(Return [(Binary or (Binary < (Binary + (Unary - (Binary ^ a 2)) 1) b) c)])",
		"return a .. b .. (c .. d)":   "(Return [(Concat [a b (Paren (Concat [c d]))])])",
		"a.b:c 'x' {1, k = nil}":      `(CallStmt (Call (Call (Index a "b") "c" ["x"]) _ [(Table [(Field _ 1 []) (Field "k" nil [])])]))`,
		"function a:m(...) end":       `(Assign [(Index a "m")] [(Function [self] true {})])`,
		"for i = 1, n do break end":   "(NumericFor i 1 n 1 {\n  (Break)})",
		"if a then elseif b then end": "(If a {} {\n  (If b {} {})})",
	} {
		chunk, err := Parse("test", source)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.TrimSpace(chunk.Dump()); got != want {
			t.Errorf("%s:\n got %s\nwant %s", source, got, want)
		}
	}
}

// Any text either parses or gets an Error with a line.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"", "x = [==[", "x = '\\", "--[", "return 0x", "a.b:c(...)[1] = {[1] = 2; 3}", "\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		chunk, err := Parse("test", source)
		if e, ok := errors.AsType[*Error](err); chunk == nil && (!ok || e.Line < 1) {
			t.Errorf("%q: %v", source, err)
		}
	})
}
