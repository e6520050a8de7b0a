package scripts

import (
	"bytes"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

// Compile returns the WebAssembly that the Lua of a script or a library compiles to.
func (s *Service) Compile(text []byte) ([]byte, error) {
	_, code, ok := splitShebang(text)
	if !ok || isModule(text) {
		return nil, engine.Error("ERR Only Lua can be compiled")
	}
	compiled, err := s.compiled.get(&program{source: source{scriptChunk, string(code)}})
	if err != nil {
		return nil, err
	}
	return compiled.Module(), nil
}

// IsLibrary reports whether text is meant for FUNCTION LOAD rather than for EVAL.
func IsLibrary(text []byte) bool {
	words, _, _ := splitShebang(text)
	return isModule(text) || slices.ContainsFunc(words, func(word []byte) bool {
		key, _, _ := bytes.Cut(word, []byte("="))
		return arg.Is(key, "name")
	})
}

// A LoadError is raised by a library's main chunk. Its reply, like Redis's, may not say where.
type LoadError struct {
	Reply engine.Error
	Chunk string
	Line  int
}

func (e *LoadError) Error() string { return string(e.Reply) }
func (e *LoadError) Unwrap() error { return e.Reply }
