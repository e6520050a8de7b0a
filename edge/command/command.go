// Package command is what a Go program sends to a node and gets back. The same
// code serves a node inside the program (runtime/host) and one across a network
// (edge/client), because each is a [Runner].
package command

import (
	"context"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
	"github.com/brinkcache/brink/engine/spare"
)

// A Runner runs commands. It is safe for concurrent use.
type Runner interface {
	// Do runs a command, whose words are strings, byte slices or numbers.
	Do(ctx context.Context, args ...any) Value
}

// keptBytes and keptWords bound what an idle Words keeps of a large command.
const (
	keptBytes = 16 << 10
	keptWords = 256
)

// Words turns Go values into the words of commands. The zero value is ready.
type Words struct {
	text  []byte
	words [][]byte
	large [][]byte // the words that have borrowed buffers of their own
}

// Reset ends the life of all commands that Add has returned.
func (w *Words) Reset() {
	for _, word := range w.large {
		spare.Give(word)
	}
	if w.text, w.words = w.text[:0], w.words[:0]; w.large != nil || cap(w.text) > keptBytes || cap(w.words) > keptWords {
		*w = Words{}
	}
}

// Add returns a copy of one command.
func (w *Words) Add(args []any) ([][]byte, error) {
	if len(args) == 0 {
		return nil, engine.Error("ERR the command is empty")
	}
	first := len(w.words)
	for i, arg := range args {
		start := len(w.text)
		switch arg := arg.(type) {
		case string:
			if len(arg) > keptBytes {
				addLarge(w, arg)
				continue
			}
			w.text = append(w.text, arg...)
		case []byte:
			if len(arg) > keptBytes {
				addLarge(w, arg)
				continue
			}
			w.text = append(w.text, arg...)
		case int:
			w.text = strconv.AppendInt(w.text, int64(arg), 10)
		case int8, int16, int32, int64:
			w.text = strconv.AppendInt(w.text, reflect.ValueOf(arg).Int(), 10)
		case uint, uint8, uint16, uint32, uint64:
			w.text = strconv.AppendUint(w.text, reflect.ValueOf(arg).Uint(), 10)
		case float32:
			w.text = strconv.AppendFloat(w.text, float64(arg), 'g', -1, 32)
		case float64:
			w.text = number.AppendFloat(w.text, arg)
		default: // A time.Duration, say, has no right unit.
			return nil, fmt.Errorf("argument %d is of type %v: pass a string, a []byte or a number", i, reflect.TypeOf(arg))
		}
		w.words = append(w.words, w.text[start:len(w.text):len(w.text)])
	}
	return w.words[first:len(w.words):len(w.words)], nil
}

func addLarge[S string | []byte](w *Words, text S) {
	word := append(spare.Take(len(text)), text...)
	w.words, w.large = append(w.words, word[:len(word):len(word)]), append(w.large, word)
}

// CheckShareable refuses a command that would change its connection for the other callers who share it.
func CheckShareable(words [][]byte) error {
	if isOneOf(words[0], "select", "multi", "exec", "discard", "watch", "unwatch", "auth", "hello", "reset", "quit", "shutdown",
		"monitor", "subscribe", "psubscribe", "ssubscribe", "unsubscribe", "punsubscribe", "sunsubscribe") ||
		len(words) > 1 && isOneOf(words[0], "client") && !isOneOf(words[1], "list", "kill", "pause", "unpause", "unblock", "help") {
		return engine.Errorf("ERR %s needs a connection of its own, and this one is shared", strings.ToUpper(string(words[0])))
	}
	return nil
}

// MayWait reports whether a command can hold up those behind it on a connection.
func MayWait(words [][]byte) bool {
	if isOneOf(words[0], "xread", "xreadgroup") {
		for _, word := range words {
			if isOneOf(word, "block") {
				return true
			}
		}
	}
	return isOneOf(words[0], "blpop", "brpop", "blmove", "brpoplpush", "blmpop", "bzpopmin", "bzpopmax", "bzmpop", "wait", "waitaof", "waitedges", "claim")
}

func isOneOf(word []byte, names ...string) bool {
	for _, name := range names {
		if len(word) == len(name) && engine.Matches(word, name) {
			return true
		}
	}
	return false
}
