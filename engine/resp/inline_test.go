package resp

import (
	"errors"
	"fmt"
	"testing"
)

func TestSplitInline(t *testing.T) {
	for line, want := range map[string][]string{
		" \t\r\n":               {},
		"set  k\tv\r\n":         {"set", "k", "v"},
		`"" ''`:                 {"", ""},
		`"a b" 'c "d"'`:         {"a b", `c "d"`},
		`"\n\r\t\b\a\"\\\q"`:    {"\n\r\t\b\a\"\\q"},
		`"\x41\xfF\xZZ\x+1\x4"`: {"A\xffxZZx+1x4"},
		`'it\'s \n\x41'`:        {`it's \n\x41`},
		`key:"a b" back\slash`:  {"key:a b", `back\slash`},
	} {
		got, err := SplitInline([]byte(line))
		if err != nil || fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
			t.Errorf("%q gives %q and error %v, want %q", line, got, err, want)
		}
	}
}

func TestSplitInlineRefusesUnbalancedQuotes(t *testing.T) {
	for _, line := range []string{`"`, `get "k`, `get 'k`, `"k\"`, `"k\`, `"\x4`, `"a"b`, `'a''b'`} {
		if _, err := SplitInline([]byte(line)); !errors.Is(err, ErrUnbalancedQuotes) {
			t.Errorf("%q gives error %v", line, err)
		}
	}
}
