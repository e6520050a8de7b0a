package resp

import (
	"errors"
	"strconv"
	"strings"
)

// ErrUnbalancedQuotes is SplitInline's only error.
var ErrUnbalancedQuotes = errors.New("unbalanced quotes")

// SplitInline splits a line into words, as for an inline command or a line of
// redis.conf. "Double quotes" take \n, \r, \t, \b, \a and \xFF escapes, and
// 'single quotes' only \'.
func SplitInline(line []byte) ([][]byte, error) {
	var words [][]byte
	for i := 0; i < len(line); i++ {
		if isSpace(line[i]) {
			continue
		}
		word := []byte{}
		for ; i < len(line) && !isSpace(line[i]); i++ {
			if line[i] != '"' && line[i] != '\'' {
				word = append(word, line[i])
				continue
			}
			word, i = appendQuoted(word, line, i)
			if i == len(line) || i+1 < len(line) && !isSpace(line[i+1]) {
				return nil, ErrUnbalancedQuotes
			}
		}
		words = append(words, word)
	}
	return words, nil
}

func isSpace(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

// appendQuoted reads from the opening quote at i, and returns where the closing one is.
func appendQuoted(word, line []byte, i int) ([]byte, int) {
	quote := line[i]
	for i++; i < len(line) && line[i] != quote; i++ {
		c := line[i]
		if c == '\\' && i+1 < len(line) && (quote == '"' || line[i+1] == quote) {
			i++
			c = line[i]
			if n := strings.IndexByte("nrtba", c); n >= 0 {
				c = "\n\r\t\b\a"[n]
			} else if c == 'x' && i+2 < len(line) {
				if code, err := strconv.ParseUint(string(line[i+1:i+3]), 16, 8); err == nil {
					c, i = byte(code), i+2
				}
			}
		}
		word = append(word, c)
	}
	return word, i
}
