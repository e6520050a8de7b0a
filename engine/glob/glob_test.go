package glob

import (
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern        string
		matches, fails []string
	}{
		{"", []string{""}, []string{"a"}},
		{"**", []string{"", "a/b", "\x00\xff"}, nil},
		{"h?llo", []string{"hello", "h?llo"}, []string{"hllo", "héllo", "Hello"}},
		{"*ab*c", []string{"abc", "aabbcc", "abcabc"}, []string{"abca", "acb"}},
		{"[a-c]", []string{"a", "c"}, []string{"d", "-", "ab", ""}},
		{"[c-a]", []string{"b"}, []string{"d"}},
		{"[^ab]", []string{"c", "^"}, []string{"a", ""}},
		{`[\]x]`, []string{"]", "x"}, []string{`\`}},
		{"[]", nil, []string{"]", "[]", ""}},
		{"[^]", []string{"a"}, []string{""}},
		{"[ab", []string{"a", "b"}, []string{"[ab", "["}},
		{`\*\?`, []string{"*?"}, []string{"a?", `\*\?`}},
		{`a\`, []string{`a\`}, []string{"a"}},
		// A matcher that goes back to every star would never finish this.
		{strings.Repeat("a*", 100) + "b", []string{strings.Repeat("a", 100) + "b"}, []string{strings.Repeat("a", 1000)}},
	} {
		for want, texts := range map[bool][]string{true: c.matches, false: c.fails} {
			for _, text := range texts {
				if got := Match([]byte(c.pattern), []byte(text)); got != want {
					t.Errorf("Match(%q, %q) = %t", c.pattern, text, got)
				}
			}
		}
	}
}

func TestCheck(t *testing.T) {
	longest := strings.Repeat("a", maxStretch)
	for pattern, allowed := range map[string]bool{
		longest + longest + "*":           true,
		"*" + longest + "*" + longest:     true,
		strings.Repeat("*?", 50_000):      true,
		strings.Repeat("*", maxStretch):   true,
		strings.Repeat("*", maxStretch+1): false,
		"[" + longest + "]":               false,
		"*" + longest + "?":               false,
		"*" + longest + `\**`:             false,
		"*[*" + longest[2:] + "*]*":       false,
	} {
		if err := Check([]byte(pattern)); (err == nil) != allowed {
			t.Errorf("%.8s...%s: %v", pattern, pattern[len(pattern)-8:], err)
		}
	}
}
