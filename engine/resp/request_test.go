package resp

import (
	"fmt"
	"strings"
	"testing"
)

// parseAll feeds a stream in pieces of a size, and describes what comes out.
func parseAll(p Parser, stream string, piece int) (result string) {
	input := []byte(stream)
	for start, end := 0, 0; end < len(input); {
		for end = min(end+piece, len(input)); ; {
			args, size, err := p.Parse(nil, input[start:end])
			if err != nil {
				return result + strings.TrimPrefix(err.Error(), string(protocolError))
			}
			if size == 0 {
				break
			}
			result, start = result+fmt.Sprintf("%q", args), start+size
		}
	}
	return result
}

func TestRequestsParseTheSameHoweverTheyAreCut(t *testing.T) {
	long := strings.Repeat("x", 100)
	for stream, want := range map[string]string{
		"*2\r\n$3\r\nGET\r\n$0\r\n\r\n*1\r\n$4\r\na\r\nb\r\n": `["GET" ""]["a\r\nb"]`,
		"*1\r\n$100\r\n" + long + "\r\n":                      `["` + long + `"]`,
		"*0\r\n*-5\r\n\r\nPING\n":                             `[][][]["PING"]`,
		"set 'a b' \"\\x41\\n\"\r\n":                          `["set" "a b" "A\n"]`,
		"*16777216\r\n$1000\r\nabc":                           ``,
		"*16777217\r\n":                                       `invalid multibulk length: a request may have at most 16777216 arguments`,
		"*x\r\n":                                              `invalid multibulk length`,
		"*1\rx":                                               `invalid multibulk length`,
		"*" + long:                                            `too big mbulk count string`,
		"*1\r\n$" + long:                                      `too big bulk count string`,
		"*1\r\n:1\r\n":                                        `expected '$', got ':'`,
		"*1\r\n$-1\r\n":                                       `invalid bulk length`,
		"*1\r\n$01\r\na\r\n":                                  `invalid bulk length`,
		"*1\r\n$1001\r\n":                                     `invalid bulk length`,
		"*1\r\n$9223372036854775807\r\n":                      `invalid bulk length`,
		"PING\r\n*1\r\n$1\r\nabc":                             `["PING"]invalid CRLF in request`,
		"get \"a\r\n":                                         `unbalanced quotes in request`,
		strings.Repeat("x", MaxInline) + "\n":                 `too big inline request`,
	} {
		for _, piece := range []int{1, 2, 3, 7, len(stream)} {
			if got := parseAll(Parser{MaxBulk: 1000}, stream, piece); got != want {
				t.Errorf("%.40q in pieces of %d: got %s, want %s", stream, piece, got, want)
			}
		}
	}
}

func TestStrangersLimits(t *testing.T) {
	for stream, want := range map[string]string{
		"*10\r\n$16384\r\n": "",
		"*11\r\n":           "unauthenticated multibulk length",
		"*1\r\n$16385\r\n":  "unauthenticated bulk length",
	} {
		if got := parseAll(Parser{MaxBulk: 1 << 20, Stranger: true}, stream, 1); got != want {
			t.Errorf("%q: got %q, want %q", stream, got, want)
		}
	}
}

func TestArgumentsThatHaveBeenCheckedAreNotReadAgainUntilTheEnd(t *testing.T) {
	p, input := Parser{MaxBulk: 10}, []byte("*3\r\n$1\r\na\r\n$1\r\nb\r\n")
	for _, end := range []int{12, len(input)} {
		if _, size, err := p.Parse(nil, input[:end]); size != 0 || err != nil {
			t.Fatalf("at %d: size %d, %v", end, size, err)
		}
		input[4] = '!'
	}
}

func FuzzParse(f *testing.F) {
	f.Add("*2\r\n$3\r\nGET\r\n$10\r\n0123456789\r\nPING a\r\n*1\r\n$x", uint8(3))
	f.Fuzz(func(t *testing.T, stream string, piece uint8) {
		p := Parser{MaxBulk: 1000}
		if whole, cut := parseAll(p, stream, len(stream)), parseAll(p, stream, int(piece)+1); whole != cut {
			t.Errorf("whole: %s\ncut: %s", whole, cut)
		}
	})
}
