package resp

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
)

// Any arguments come back from a written request, and from a line that quotes them.
func FuzzArguments(f *testing.F) {
	f.Add([]byte("set,k\r\n,,\"\\x4,$3,'"))
	f.Fuzz(func(t *testing.T, list []byte) {
		want := bytes.Split(list, []byte(","))
		var request Writer
		request.Command(want)
		got, size, err := (&Parser{MaxBulk: len(list)}).Parse(nil, request.Buffer)
		if err != nil || size != len(request.Buffer) || !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("a request gave %q, %d, %v", got, size, err)
		}
		if words, err := SplitInline(list); err == nil {
			want = append(want, words...)
		}
		if got, err := SplitInline(quoted(want)); err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("a line gave %q, %v", got, err)
		}
	})
}

func quoted(words [][]byte) (line []byte) {
	for _, word := range words {
		line = append(line, '"')
		for _, c := range word {
			switch {
			case c == '"' || c == '\\':
				line = append(line, '\\', c)
			case c < ' ':
				line = fmt.Appendf(line, `\x%02x`, c)
			default:
				line = append(line, c)
			}
		}
		line = append(line, `" `...)
	}
	return line
}
