package rest

import "encoding/json"

// A skimmer reads the JSON that clients send in one pass, where encoding/json
// makes four. It gives up on any fault, which encoding/json then names.
type skimmer struct {
	rest   []byte
	failed bool
}

// skimCommands reads an array of commands, or unless nested just one. It does not check for UTF-8.
func skimCommands(body []byte, nested bool) (commands [][][]byte, ok bool) {
	s := skimmer{rest: body}
	command := func() {
		words := make([][]byte, 0, 4)
		s.array(func() { words = append(words, s.word()) })
		commands = append(commands, words)
	}
	if nested {
		s.array(command)
	} else {
		command()
	}
	s.skipSpace()
	return commands, !s.failed && len(s.rest) == 0
}

func (s *skimmer) skipSpace() {
	for len(s.rest) > 0 && (s.rest[0] == ' ' || s.rest[0] == '\n' || s.rest[0] == '\r' || s.rest[0] == '\t') {
		s.rest = s.rest[1:]
	}
}

func (s *skimmer) take(c byte) bool {
	if s.skipSpace(); s.failed || len(s.rest) == 0 || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// array reads one that is not empty.
func (s *skimmer) array(element func()) {
	opened := s.take('[')
	for more := opened; more; more = s.take(',') {
		element()
	}
	s.failed = !opened || !s.take(']')
}

func (s *skimmer) word() []byte {
	if s.take('"') {
		return s.text()
	}
	end := 0
	for end < len(s.rest) && isBare(s.rest[end]) {
		end++
	}
	word := s.rest[:end:end]
	s.rest, s.failed = s.rest[end:], s.failed || !json.Valid(word) || word[0] == 'n'
	return word
}

// isBare reports whether a byte can be part of a number or a boolean.
func isBare(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c == '-' || c == '+' || c == '.' || c == 'E'
}

// unescaped maps the letter after a backslash to the byte that they stand for.
var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// text reads the rest of a string. One with \u is left to encoding/json.
func (s *skimmer) text() []byte {
	rest, end := s.rest, 0
	for end < len(rest) && rest[end] >= ' ' && rest[end] != '"' && rest[end] != '\\' {
		end++
	}
	text := rest[:end:end]
	for ; end < len(rest) && rest[end] >= ' '; end++ {
		c := rest[end]
		if c == '"' {
			s.rest = rest[end+1:]
			return text
		}
		if c == '\\' && end+1 < len(rest) {
			end++
			if c = unescaped[rest[end]]; c == 0 {
				break
			}
		}
		if len(text) == cap(text) {
			text = append(make([]byte, 0, min(4*len(text)+64, len(rest))), text...)
		}
		text = append(text, c)
	}
	s.failed = true
	return nil
}
