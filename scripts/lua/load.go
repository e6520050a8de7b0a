package lua

import (
	"errors"
	"strings"

	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

// The longest names of a loaded chunk, in run-time and in syntax errors, are Lua 5.1's.
const (
	maxChunkName       = 60
	maxChunkNameSyntax = 80
)

// A loadedKey identifies a chunk from loadstring. Its module has the addresses of its literals built
// in, and they repeat when a script loads the same text again, or runs again in the same way.
type loadedKey struct{ name, source, binary string }

func loadString(s *State) int {
	source := string(s.CheckBytes(1))
	return s.load(s.optString(2, source), source)
}

func load(s *State) int {
	name, reader := s.optString(2, "=(load)"), s.CheckType(1, TypeFunction)
	var source []byte
	failed := s.Try(func() {
		for len(source) <= MaxSource {
			piece := s.Call(reader)
			text, ok := s.ToString(piece)
			if !ok && piece != Nil {
				s.Errorf("reader function must return a string")
			}
			if !ok || len(s.Bytes(text)) == 0 {
				return
			}
			source = append(source, s.Bytes(text)...)
		}
	})
	if failed != nil {
		return s.Return(Nil, failed.Value)
	}
	return s.load(name, string(source))
}

// load compiles source, and pushes its main function, or nil and a message.
func (s *State) load(name, source string) int {
	if s.pinned == nil {
		s.pinned = map[Value]struct{}{}
	}
	pin := func(text string) Value {
		v := literal(&s.heap, s.runtime.config.Tag, text)
		s.pinned[v] = struct{}{}
		return v
	}
	s.Charge(wasm.FuelSlice)
	shortName := chunkName(name, maxChunkName)
	out, err := s.runtime.translate(shortName, source, true, pin)
	if err != nil {
		if syntaxErr, ok := errors.AsType[*SyntaxError](err); ok {
			syntaxErr.Chunk = chunkName(name, maxChunkNameSyntax)
		}
		return s.Return(Nil, s.NewString(err.Error()))
	}
	c := newChunk(shortName, out)
	key := loadedKey{c.name, source, string(c.binary)}
	code, ok := s.loaded[key]
	if !ok {
		size := c.Size() + len(source)
		s.heap.Hold(size)
		s.checkMeter()
		code = s.link(&c, nil)
		s.loaded[key] = code
		s.deadCode += size // No one will release it.
	}
	s.checkMeter()
	return s.Return(s.heap.NewClosure(heap.TagFunction, code, 0))
}

// chunkName shortens a chunk's name or text for error messages, to fit a C buffer of the given size.
func chunkName(name string, size int) string {
	const ellipsis = "..."
	if literal, ok := strings.CutPrefix(name, "="); ok {
		return strings.Clone(literal[:min(len(literal), size-1)])
	}
	if file, ok := strings.CutPrefix(name, "@"); ok {
		if room := size - len(" '...' ") - 1; len(file) > room {
			return ellipsis + file[len(file)-room:]
		}
		return file
	}
	shown := min(len(name), size-len(` [string "..."] `)-1)
	if end := strings.IndexAny(name[:shown], "\n\r"); end >= 0 {
		shown = end
	}
	if shown < len(name) {
		name = name[:shown] + ellipsis
	}
	return `[string "` + name + `"]`
}
