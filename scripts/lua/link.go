package lua

import (
	"fmt"
	"sort"

	"github.com/brinkcache/brink/scripts/lua/codegen"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

// A worker cannot unlink code, so it is replaced once it holds too much.
const (
	// maxInstances bounds the scripts linked into one worker.
	maxInstances = 4096
	// maxDeadCode is the released code that a worker may pin, or a quarter of its live code if that is more.
	maxDeadCode = 2 << 20
	// maxSetUpBytes bounds the heaps that a worker keeps for State.SetUp.
	maxSetUpBytes = 2 << 20
)

// An instance is a chunk that has been linked into a worker.
type instance struct {
	*chunk
	firstCode uint32 // The main function's index in the function table.
}

// A linkedScript is what one worker knows of a script.
type linkedScript struct {
	script   *Script
	mainCode uint32
	setUp    *heap.Snapshot // The heap after State.SetUp, if it was kept.
	built    Value
}

// linker is a worker's record of its instances.
type linker struct {
	instances []instance // In the order of the function table.
	scripts   map[*Script]*linkedScript
	loaded    map[loadedKey]uint32 // Chunks from loadstring.
	last      *linkedScript

	releasesSeen       uint64
	liveCode, deadCode int
	setUpBytes         int
}

// linked links a script if it is new to the worker.
func (s *State) linked(script *Script) *linkedScript {
	if s.last == nil || s.last.script != script {
		if s.last = s.scripts[script]; s.last == nil {
			s.last = s.linkScript(script)
		}
	}
	return s.last
}

func (s *State) linkScript(script *Script) *linkedScript {
	script.mu.RLock()
	defer script.mu.RUnlock()
	linked := &linkedScript{script: script, mainCode: s.link(&script.chunk, script.code)}
	s.scripts[script] = linked
	s.liveCode += script.Size()
	return linked
}

// link instantiates a chunk, whose machine code it compiles if there is none.
func (s *State) link(c *chunk, code *wasm.Code) uint32 {
	check := func(err error) {
		if err != nil {
			s.broken = true
			s.Stop(fmt.Errorf("link %s: %w", c.name, err))
		}
	}
	if code == nil {
		var err error
		code, err = s.runtime.wasm.Compile(c.binary)
		check(err)
		defer code.Close()
	}
	linked, err := s.sandbox.Link(code)
	check(err)
	entry := linked.Entry(codegen.LinkExport)
	check(entry.Call())
	s.instances = append(s.instances, instance{c, uint32(entry.Stack[0])})
	return uint32(entry.Stack[0])
}

// chunkOf returns the chunk that a compiled function comes from.
func (s *State) chunkOf(fn Value) *chunk {
	code := s.heap.Code(fn)
	return s.instances[sort.Search(len(s.instances), func(i int) bool { return s.instances[i].firstCode > code })-1].chunk
}

// pinsTooMuch reports whether the worker should be replaced for the sake of the code linked into it.
func (s *State) pinsTooMuch() bool {
	if releases := s.runtime.releases.Load(); releases != s.releasesSeen {
		s.releasesSeen = releases
		for script, linked := range s.scripts {
			if script.released.Load() {
				delete(s.scripts, script)
				s.last, s.setUpBytes = nil, s.setUpBytes-linked.setUp.Size()
				s.liveCode -= script.Size()
				s.deadCode += script.Size()
			}
		}
	}
	return s.deadCode > max(maxDeadCode, s.liveCode/4) || len(s.instances) > maxInstances
}
