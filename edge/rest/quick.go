package rest

import (
	"encoding/json"
	"slices"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine/spare"
)

// A skimmer reads the JSON that clients send in one pass, where encoding/json
// makes four. It gives up on any fault, which encoding/json then names.
type skimmer struct {
	rest   []byte
	room   []byte // for the strings, and as long as rest or longer
	words  [][]byte
	failed bool
}

// skimCommands reads an array of commands, or unless nested just one. It does not check for UTF-8.
func (q *request) skimCommands(nested bool) (commands [][][]byte, ok bool) {
	body := q.body
	q.texts = spare.Take(len(body))
	s := skimmer{rest: body, room: q.texts[:len(body)], words: make([][]byte, 0, min(4+len(body)/16, 64))}
	command := func() {
		first := len(s.words)
		s.array(func() { s.words = append(s.words, s.word()) })
		commands = append(commands, slices.Clip(s.words[first:]))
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

// text reads the rest of a string.
func (s *skimmer) text() (text []byte) {
	length, used := frame.Unquote(s.room, s.rest)
	text, s.room, s.rest, s.failed = s.room[:length:length], s.room[length:], s.rest[used:], used == 0
	return text
}
