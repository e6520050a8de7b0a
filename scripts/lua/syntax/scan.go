package syntax

import (
	"fmt"
	"strings"

	"github.com/brinkcache/brink/scripts/lua/number"
)

// An Error is a fault in the source text.
type Error struct {
	Chunk   string
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.Chunk, e.Line, e.Message) }

// Catch is deferred by each stage of the compiler. It turns a panic with an *Error into a result.
func Catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	default:
		panic(r)
	}
}

// scanner holds the current token. A copy of it can read ahead.
type scanner struct {
	chunk    string
	src      string
	pos      int
	line     int // Of the end of the current token.
	lastLine int // Of the end of the one before.

	token  Token
	text   string // The token as error messages show it.
	value  string // Of a string.
	number float64
}

func (s *scanner) failNear(message, near string) {
	near, _, _ = strings.Cut(near, "\x00")
	panic(&Error{s.chunk, s.line, message + " near '" + near + "'"})
}

func (s *scanner) fail(message string) { s.failNear(message, s.text) }

// peek returns the byte n ahead, or 0 past the end.
func (s *scanner) peek(n int) byte {
	if s.pos+n < len(s.src) {
		return s.src[s.pos+n]
	}
	return 0
}

func (s *scanner) atEnd() bool { return s.pos >= len(s.src) }

func isDigit(c byte) bool   { return c-'0' <= 9 }
func isLetter(c byte) bool  { return c|0x20-'a' < 26 || c == '_' }
func isNewline(c byte) bool { return c == '\n' || c == '\r' }

// newline passes \n, \r, \n\r or \r\n.
func (s *scanner) newline() {
	if isNewline(s.peek(1)) && s.peek(1) != s.peek(0) {
		s.pos++
	}
	s.pos++
	s.line++
}

func (s *scanner) next() {
	s.lastLine = s.line
	s.skipSpace()
	start, c := s.pos, s.peek(0)
	switch {
	case s.atEnd():
		s.token, s.text = tokEOF, tokEOF.String()
	case isLetter(c):
		s.skipWord()
		s.token, s.text = tokName, s.src[start:s.pos]
		for t := And; t <= tokWhile; t++ {
			if s.text == tokenText[t] {
				s.token = t
			}
		}
	case isDigit(c) || c == '.' && isDigit(s.peek(1)):
		s.scanNumber()
	case c == '"' || c == '\'':
		s.scanQuoted(c)
	case c == '[' && (s.peek(1) == '[' || s.peek(1) == '='):
		level, ok := s.bracketLevel()
		if !ok {
			s.failNear("invalid long string delimiter", s.src[start:start+1+level])
		}
		s.token, s.value = tokString, s.scanLong(level, "string")
		s.text = s.src[start:s.pos]
	default:
		s.scanSymbol(c)
	}
}

func (s *scanner) skipWord() {
	for isLetter(s.peek(0)) || isDigit(s.peek(0)) {
		s.pos++
	}
}

func (s *scanner) skipSpace() {
	for {
		switch c := s.peek(0); {
		case isNewline(c):
			s.newline()
		case c == ' ' || c == '\t' || c == '\v' || c == '\f':
			s.pos++
		case c == '-' && s.peek(1) == '-':
			s.pos += 2
			if level, ok := s.bracketLevel(); ok && s.peek(0) == '[' {
				s.scanLong(level, "comment")
				continue
			}
			for !s.atEnd() && !isNewline(s.peek(0)) {
				s.pos++
			}
		default:
			return
		}
	}
}

func (s *scanner) scanSymbol(c byte) {
	for t := tokEllipsis; t <= tokDot; t++ {
		if text := tokenText[t]; text[0] == c && strings.HasPrefix(s.src[s.pos:], text) {
			s.token, s.text = t, text
			s.pos += len(text)
			return
		}
	}
	s.token, s.text = tokOther, s.src[s.pos:s.pos+1]
	if c < ' ' || c == 0x7F {
		s.text = fmt.Sprintf("char(%d)", c)
	}
	s.pos++
}

func (s *scanner) scanNumber() {
	start := s.pos
	for isDigit(s.peek(0)) || s.peek(0) == '.' {
		s.pos++
	}
	if s.peek(0)|0x20 == 'e' && (s.peek(1) == '+' || s.peek(1) == '-') {
		s.pos += 2
	}
	s.skipWord()
	s.token, s.text = tokNumber, s.src[start:s.pos]
	var ok bool
	if s.number, ok = number.Parse([]byte(s.text)); !ok {
		s.fail("malformed number")
	}
}

func (s *scanner) scanQuoted(quote byte) {
	text := []byte{quote}
	for s.pos++; s.peek(0) != quote; {
		switch c := s.peek(0); {
		case s.atEnd():
			s.failNear("unfinished string", tokEOF.String())
		case isNewline(c):
			s.failNear("unfinished string", string(text))
		case c == '\\':
			s.pos++
			text = append(text, s.scanEscape(text))
		default:
			text = append(text, c)
			s.pos++
		}
	}
	s.pos++
	s.token, s.text = tokString, string(append(text, quote))
	s.value = s.text[1 : len(s.text)-1]
}

func (s *scanner) scanEscape(before []byte) byte {
	c := s.peek(0)
	if isNewline(c) {
		s.newline()
		return '\n'
	}
	if !isDigit(c) {
		s.pos++
		if i := strings.IndexByte("abfnrtv", c); i >= 0 {
			return "\a\b\f\n\r\t\v"[i]
		}
		return c
	}
	code := 0
	for end := s.pos + 3; s.pos < end && isDigit(s.peek(0)); s.pos++ {
		code = code*10 + int(s.peek(0)-'0')
	}
	if code > 255 {
		s.failNear("escape sequence too large", string(before))
	}
	return byte(code)
}

// bracketLevel counts the = signs after the current byte, and reports whether that byte follows them again.
func (s *scanner) bracketLevel() (level int, ok bool) {
	for s.peek(1+level) == '=' {
		level++
	}
	return level, s.peek(1+level) == s.peek(0)
}

func (s *scanner) scanLong(level int, what string) string {
	s.pos += level + 2
	if isNewline(s.peek(0)) {
		s.newline()
	}
	var text []byte
	for {
		c := s.peek(0)
		switch {
		case s.atEnd():
			s.failNear("unfinished long "+what, tokEOF.String())
		case isNewline(c):
			s.newline()
			text = append(text, '\n')
			continue
		case c == '[' && level == 0 && s.peek(1) == '[':
			s.failNear("nesting of [[...]] is deprecated", "[")
		case c == ']':
			if n, ok := s.bracketLevel(); ok && n == level {
				s.pos += level + 2
				return string(text)
			}
		}
		text = append(text, c)
		s.pos++
	}
}
