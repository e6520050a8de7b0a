package frame

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

// seed adds each piece, alone and repeated, at each place in a word and at the edges of a block.
func seed(f *testing.F, pieces ...string) {
	for _, piece := range pieces {
		for _, before := range []int{blockBytes - 1, blockBytes, 2*blockBytes + 1} {
			f.Add(strings.Repeat("a", before) + piece + strings.Repeat("b", blockBytes))
		}
		for before := range 2 * wordBytes {
			f.Add(strings.Repeat("a", before) + piece)
			f.Add(strings.Repeat("a", before) + strings.Repeat(piece, 3) + strings.Repeat("b"+piece, 2*before) + strings.Repeat("c", 4*wordBytes))
		}
	}
}

func FuzzTextIsSpeltAsByTheLibraries(f *testing.F) {
	seed(f, `"`, `\`, "\n", "\x1f !", "\x7f", "é", "\u071c\u00a2", "\xff", strings.Repeat("\x00", 200))
	f.Fuzz(func(t *testing.T, text string) {
		var got string
		quoted, valid := AppendQuoted([]byte(" "), text)
		if valid != utf8.ValidString(text) || valid && (json.Unmarshal(quoted, &got) != nil || got != text) || !valid && string(quoted) != " " {
			t.Errorf("%q became %q, valid: %t", text, quoted, valid)
		}
		out, want := Msgpack.NewEncoder(), marshal(t, text)
		if !valid {
			want = marshal(t, []byte(text))
		}
		out.BulkString(text)
		if out.BulkString(text); !bytes.Equal(out.Bytes(), bytes.Repeat(want, 2)) {
			t.Errorf("%q, twice, became %x", text, out.Bytes())
		}
	})
}

func FuzzUnquoteAgreesWithTheLibrary(f *testing.F) {
	seed(f, `\"`, `\\`, `\n\/`, `"`, `\`, `\x`, "\n", "é", `\u00e9`, `\ud83d\ude00`, `\ud83d`, `\ude00\u0041`, `\u12`, `\u+123`, `\ufffd`)
	f.Fuzz(func(t *testing.T, text string) {
		source, room := []byte(text+`"`), make([]byte, len(text)+1)
		n, used := Unquote(room, source)
		var want string
		decoder := json.NewDecoder(strings.NewReader(`"` + text + `"`))
		switch err := decoder.Decode(&want); {
		case !utf8.ValidString(text) || used == 0 && (err != nil || strings.ContainsRune(want, utf8.RuneError) && strings.Contains(strings.ToLower(text), `\ud`)):
		case err != nil || string(room[:n]) != want || int64(used+1) != decoder.InputOffset():
			t.Errorf("%d bytes of %q became %q, want %q, %v", used, text, room[:n], want, err)
		}
	})
}
