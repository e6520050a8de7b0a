// Package scratch tries a file of Lua or WebAssembly on an engine of its own, through the commands that a client would send.
package scratch

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family"
	"github.com/brinkcache/brink/engine/resp"
	"github.com/brinkcache/brink/scripts"
)

// spaces is as many as a node has by default.
const spaces = 16

// A Pad is an empty engine with one file loaded. Its errors say where in the file they arose.
type Pad struct {
	file    file
	engine  *engine.Engine
	scripts *scripts.Service
	client  *engine.Client
}

// Load compiles a script, or compiles and loads a library. Close the Pad when done.
func Load(name string, text []byte, limits scripts.Limits, log *slog.Logger) (_ *Pad, err error) {
	if bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) {
		return nil, fmt.Errorf("%s is in UTF-16, which a node does not read: save it as UTF-8", name)
	}
	p := &Pad{file: file{name, text}, engine: engine.New(engine.Config{Clock: time.Now, Spaces: spaces, Families: family.All()})}
	if p.scripts, err = scripts.New(p.engine, limits, log); err != nil {
		p.engine.Close()
		return nil, err
	}
	p.client = p.engine.NewClient(nil)
	command := "script"
	if scripts.IsLibrary(text) {
		command = "function"
	}
	if err := p.do(append(words(command, "load"), text), engine.Discard); err != nil {
		p.Close()
		return nil, p.file.locate(err)
	}
	return p, nil
}

// Close frees the engine.
func (p *Pad) Close() {
	p.client.Close()
	_ = p.scripts.Close() // Nothing is lost with it.
	p.engine.Close()
}

func words(texts ...string) (args [][]byte) {
	for _, text := range texts {
		args = append(args, []byte(text))
	}
	return args
}

func (p *Pad) do(args [][]byte, out engine.Reply) error {
	spec, err := p.engine.Commands().Resolve(args)
	if err != nil {
		return err
	}
	call := &engine.Call{Spec: spec, Args: args}
	return p.client.Do(func(plan *engine.Plan) { plan.Command(call) }, func(tx *engine.Tx) error { return tx.Invoke(call, out) })
}

// Compile returns the WebAssembly for the file's Lua.
func (p *Pad) Compile() ([]byte, error) {
	module, err := p.scripts.Compile(p.file.text)
	return module, p.file.locate(err)
}

// Prepare runs a command, quoted as in redis-cli, to give the script data to work on.
func (p *Pad) Prepare(line string) error {
	args, err := resp.SplitInline([]byte(line))
	if err == nil && len(args) == 0 {
		return errors.New("there is no command")
	}
	if err != nil {
		return err
	}
	return p.do(args, engine.Discard)
}

// Run runs the script, or the named function of the library, and calls show with each command before it runs.
func (p *Pad) Run(function string, keys, args []string, show func(command [][]byte), out engine.Reply) error {
	command := words("eval", string(p.file.text))
	switch library := scripts.IsLibrary(p.file.text); {
	case library && function == "":
		return fmt.Errorf("%s is a library: name one of its functions with --function", p.file.name)
	case library:
		command = words("fcall", function)
	case function != "":
		return fmt.Errorf("%s is a script and has no functions: a library starts with #!lua name=NAME", p.file.name)
	}
	p.engine.SetMonitor(func(tx *engine.Tx, _ *engine.Spec, command [][]byte) {
		if tx.InScript() {
			show(command)
		}
	})
	defer p.engine.SetMonitor(nil)
	command = append(command, words(strconv.Itoa(len(keys)))...)
	return p.file.locate(p.do(append(append(command, words(keys...)...), words(args...)...), out))
}
