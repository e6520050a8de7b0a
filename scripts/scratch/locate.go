package scratch

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/scripts"
)

// maxShown bounds the source line in an error, which in a minified script is the whole of it.
const maxShown = 200

var (
	// raisedAt ends the reply for any error at run time, and blames starts most messages.
	raisedAt = regexp.MustCompile(` script: on @(?:user_(?:script|function):(\d+)|.*)\.$`)
	blames   = regexp.MustCompile(`^user_(?:script|function):(\d+): `)
	preamble = regexp.MustCompile(`^(ERR )?(Error compiling (script \(new function\)|function): |Error registering functions: (ERR )?)?`)
	shebang  = regexp.MustCompile(`^(Invalid .*(metadata|shebang)|Unknown lua shebang|Unexpected flag|Library name|Engine '|Could not find scripting)`)
	// lineBreak matches those that Lua counts.
	lineBreak = regexp.MustCompile("\r\n|\n\r|\r|\n")
)

type file struct {
	name string
	text []byte
}

// locate turns the error that a client would get into "file:line: message", with the source line below it.
func (f file) locate(err error) error {
	if err == nil {
		return nil
	}
	message, line := preamble.ReplaceAllString(engine.Message(err), ""), 0
	if raised, ok := errors.AsType[*scripts.LoadError](err); ok {
		if strings.HasPrefix(raised.Chunk, "user_") {
			line = raised.Line
		}
	} else if shebang.MatchString(message) && strings.Contains(f.line(1), "#!") {
		line = 1
	}
	for _, position := range []*regexp.Regexp{raisedAt, blames} {
		if match := position.FindStringSubmatch(message); match != nil {
			message = position.ReplaceAllString(message, "")
			line, _ = strconv.Atoi(match[1]) // It is empty in a chunk from loadstring.
		}
	}
	if line == 0 {
		return fmt.Errorf("%s: %s", f.name, printable(message))
	}
	return fmt.Errorf("%s:%d: %s\n%5d | %.*s", f.name, line, printable(message), line, maxShown, printable(f.line(line)))
}

func (f file) line(number int) string {
	if lines := lineBreak.Split(string(f.text), -1); number <= len(lines) {
		return strings.TrimPrefix(lines[number-1], "\ufeff")
	}
	return ""
}

// printable keeps a script's text from driving the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
