package glob

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

var (
	anyItem   = regexp.MustCompile(`(?s)\[(\^?)((?:\\.|[^\]]-.|[^\]])*)\]?|\\.|.`)
	classItem = regexp.MustCompile(`(?s)\\.|.-.|.`)
)

// widen makes each byte a character.
func widen(text []byte) string {
	runes := make([]rune, len(text))
	for i, c := range text {
		runes[i] = rune(c)
	}
	return string(runes)
}

// span translates a character, an escaped one or a range, for use in a class.
func span(item string) string {
	runes := []rune(item)
	first, last := runes[0], runes[len(runes)-1]
	if len(runes) == 2 {
		first = last
	}
	return fmt.Sprintf(`\x{%x}-\x{%x}`, min(first, last), max(first, last))
}

func translate(pattern []byte) string {
	var source strings.Builder
	for _, item := range anyItem.FindAllStringSubmatch(widen(pattern), -1) {
		switch item[0][0] {
		case '*':
			source.WriteString(".*")
		case '?':
			source.WriteString(".")
		case '[': // No byte is \x{100}, which keeps the class from being empty.
			source.WriteString("[" + item[1] + `\x{100}` + classItem.ReplaceAllStringFunc(item[2], span) + "]")
		default:
			source.WriteString("[" + span(item[0]) + "]")
		}
	}
	return "(?s)^" + source.String() + "$"
}

// A pattern means what its translation into a regular expression does.
func FuzzMatch(f *testing.F) {
	for _, pattern := range []string{"*a?[^b-d]*", `\*[\]x]*`, "[c-a", "[a-]*", `*\`, "[]*", "*\xff*"} {
		for _, text := range []string{"", "b", "xaxe", "*]", "_", `a\`, "\n\xff"} {
			f.Add([]byte(pattern), []byte(text))
		}
	}
	f.Fuzz(func(t *testing.T, pattern, text []byte) {
		source := translate(pattern)
		if got := Match(pattern, text); got != regexp.MustCompile(source).MatchString(widen(text)) {
			t.Errorf("Match(%q, %q) = %t, unlike %s", pattern, text, got, source)
		}
	})
}
