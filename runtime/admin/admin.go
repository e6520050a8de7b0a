// Package admin has the commands that describe and control a node: INFO,
// CONFIG, COMMAND, SHUTDOWN and the like.
package admin

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/runtime/session"
)

// A Node is what the commands act on.
type Node struct {
	Engine  *engine.Engine
	Hub     *session.Hub
	Version string
	// Traffic returns the bytes received and sent since the start.
	Traffic func() (received, sent int64)
	// Persistence writes that section of INFO.
	Persistence func(*Report)
	// PrepareStop saves what SHUTDOWN, with its options SAVE and NOSAVE, should.
	PrepareStop func(save, noSave bool) error
	// Stop asks the node's owner to close it. It must not wait.
	Stop func()
}

// An Admin runs the commands. It is safe for concurrent use, except where it says otherwise.
type Admin struct {
	node     Node
	runID    string
	sections []*section
	warned   map[int]bool // spaces, of being nearly full

	mu            sync.Mutex
	sampled       time.Duration // on the hub's clock
	latest, rates throughput
	baseline      throughput // of the traffic, at the last reset
	peakMemory    int
}

const controls = engine.Local | engine.NoScript | engine.Admin | engine.Dangerous

// Register adds the commands to the node's engine, which must have no client yet.
func Register(node Node) *Admin {
	a := &Admin{node: node, runID: newRunID(), warned: map[int]bool{}}
	a.addStandardInfo()
	node.Engine.Register(engine.Family{Name: "server", Commands: append(commandCommands(), []engine.Spec{
		{Name: "info", Usage: "[section ...]", Arity: -1, Flags: engine.Local | engine.Dangerous, Run: a.info},
		{Name: "config|get", Usage: "pattern [pattern ...]", Arity: -3, Flags: controls, Run: a.configGet},
		{Name: "config|set", Usage: "name value [name value ...]", Arity: -4, Flags: controls, Run: a.configSet},
		{Name: "config|resetstat", Arity: 2, Flags: controls, Run: a.resetFigures},
		{Name: "config|rewrite", Arity: 2, Flags: controls, Run: refuse("ERR Brink never writes its config file: edit the file instead")},
		{Name: "module|list", Arity: 2, Flags: engine.Local | engine.Admin | engine.NoScript, Run: listModules},
		{Name: "shutdown", Usage: "[NOSAVE|SAVE] [NOW] [FORCE] [ABORT]", Arity: -1, Flags: controls | engine.NoMulti, Run: a.shutdown},
	}...)})
	node.Engine.Register(engine.Family{Name: "server", Commands: slices.Concat(a.memoryCommands(), a.latencyCommands(), a.hotKeyCommands())})
	return a
}

func (a *Admin) shutdown(tx *engine.Tx, args [][]byte, _ engine.Reply) error {
	given := map[string]bool{}
	for _, option := range args[1:] {
		known := []string{"nosave", "save", "now", "force", "abort"}
		i := slices.IndexFunc(known, func(word string) bool { return arg.Is(option, word) })
		if i < 0 {
			return engine.ErrSyntax
		}
		given[known[i]] = true
	}
	switch {
	case given["abort"] && len(given) > 1, given["save"] && given["nosave"]:
		return engine.ErrSyntax
	case given["abort"]:
		return engine.Error("ERR No shutdown in progress.")
	}
	if err := a.node.PrepareStop(given["save"], given["nosave"]); err != nil && !given["force"] {
		return engine.Errorf("ERR Errors trying to SHUTDOWN, so the node has not stopped: %s", strings.TrimPrefix(err.Error(), "ERR "))
	}
	// Clients take a closed connection for success, and any reply for a failure.
	if s := session.Of(tx.Client()); s != nil {
		s.End()
	}
	a.node.Stop()
	return nil
}

// listModules tells the libraries that ask that there is none of Redis's modules.
func listModules(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	out.Array(0)
	return nil
}

func refuse(reason engine.Error) engine.Handler {
	return func(*engine.Tx, [][]byte, engine.Reply) error { return reason }
}
