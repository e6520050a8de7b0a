// Package scripts runs users' code on an engine: EVAL, FCALL and the commands
// that manage them, and the redis library through which Lua reaches the data.
//
// A script is compiled outside any lock, then run as one transaction within
// its scope. If a limit stops it, all its writes are undone. Each space has
// its own scripts and functions.
package scripts

import (
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/scripts/lua/lib"
	"github.com/brinkcache/brink/wasm/precompiled"
)

// Limits bound each run of a script.
type Limits struct {
	Timeout time.Duration
	Memory  int
	// WholeNode lets scripts touch any key, by locking all of them.
	WholeNode bool
}

// A Service holds an engine's scripts and functions.
type Service struct {
	engine *engine.Engine
	logger *slog.Logger
	limits Limits

	lua      *lua.Runtime
	modules  modules
	workers  workers
	compiled compiledCache
	literals literalCommands
	builtins map[string]*builtin
	spaces   []space
	running  runningSet
}

// A space is the code that one of the engine's spaces knows.
type space struct {
	scripts   scriptTable
	libraries atomic.Pointer[libraries]
}

// New registers the scripting commands with an engine that has no client yet.
// What scripts pass to redis.log goes to logger.
func New(e *engine.Engine, limits Limits, logger *slog.Logger) (*Service, error) {
	s := &Service{engine: e, logger: logger, limits: limits, builtins: builtinFunctions(), spaces: make([]space, e.Spaces())}
	for i := range s.spaces {
		s.spaces[i].libraries.Store(new(libraries))
	}
	s.literals.commands = e.Commands()

	runtime, err := lua.NewRuntime(lua.Config{
		Libraries: slices.Concat(lib.All(), s.redisLibraries()),
		Variables: []string{keysVariable: "KEYS", argsVariable: "ARGV"},
		Names:     replyNames(),
		Tag:       s.literals.tag,
		Caught:    caught,
	})
	if err != nil {
		return nil, err
	}
	s.lua, s.workers.runtime, s.compiled.runtime = runtime, runtime, runtime
	if s.modules.runtime, err = precompiled.NewRuntime(); err != nil {
		return nil, errors.Join(err, runtime.Close())
	}
	e.Register(engine.Family{Name: "scripting", Commands: slices.Concat(s.evalCommands(), s.functionCommands())})
	return s, nil
}

// Close frees all compiled code. No script may be running.
func (s *Service) Close() error { return errors.Join(s.lua.Close(), s.modules.runtime.Close()) }

func (s *Service) spaceOf(tx *engine.Tx) *space { return &s.spaces[tx.Space().Index()] }

// Figures say how much code a node holds.
type Figures struct {
	Scripts, EvictedScripts int
	Libraries, Functions    int
	SourceBytes             int
}

// Figures returns the totals of all spaces.
func (s *Service) Figures() (f Figures) {
	for i := range s.spaces {
		s.spaces[i].scripts.addFigures(&f)
		s.spaces[i].libraries.Load().addFigures(&f)
	}
	return f
}
