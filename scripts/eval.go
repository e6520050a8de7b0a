package scripts

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

const (
	errNoScript    engine.Error = "NOSCRIPT No matching script."
	errFlushOption engine.Error = "ERR SCRIPT FLUSH only support SYNC|ASYNC option"
	errNoDebugger  engine.Error = "ERR Brink has no Lua debugger. Try a script with 'brink script run'"
)

// The indexes of the globals that each run of a script gets.
const (
	keysVariable = iota
	argsVariable
)

func (s *Service) evalCommands() []engine.Spec {
	const usage = " numkeys [key ...] [arg ...]"
	return []engine.Spec{
		s.runCommand("eval", "script"+usage, 0, s.scriptWithText),
		s.runCommand("eval_ro", "script"+usage, engine.ReadOnly, s.scriptWithText),
		s.runCommand("evalsha", "sha1"+usage, 0, s.scriptWithDigest),
		s.runCommand("evalsha_ro", "sha1"+usage, engine.ReadOnly, s.scriptWithDigest),
		{Name: "script|load", Usage: "script", Arity: 3, Flags: engine.NoScript | engine.DenyOOM, Prepare: s.prepareLoad, Run: s.scriptLoad},
		{Name: "script|exists", Usage: "sha1 [sha1 ...]", Arity: -3, Flags: engine.NoScript, Run: s.scriptExists},
		{Name: "script|show", Usage: "sha1", Arity: 3, Flags: engine.NoScript, Run: s.scriptShow},
		{Name: "script|flush", Usage: "[ASYNC|SYNC]", Arity: -2, Flags: engine.NoScript, Run: s.scriptFlush},
		{Name: "script|kill", Arity: 2, Flags: engine.NoScript, Run: s.killer(scriptChunk, errScriptKilled)},
		{Name: "script|debug", Usage: "NO", Arity: 3, Flags: engine.NoScript, Run: scriptDebug},
	}
}

func (s *Service) scriptWithDigest(tx *engine.Tx, digest []byte) (*callable, error) {
	if known := s.spaceOf(tx).scripts.withDigest(digest); known != nil {
		return &known.callable, nil
	}
	return nil, errNoScript
}

func (s *Service) scriptWithText(tx *engine.Tx, text []byte) (*callable, error) {
	table := &s.spaceOf(tx).scripts
	if known := table.withText(text); known != nil {
		return &known.callable, nil
	}
	script, err := s.compileScript(text)
	if err != nil {
		return nil, err
	}
	return &script.callable, table.add(script, false)
}

func (s *Service) compileScript(text []byte) (*script, error) {
	script, err := newScript(text)
	if err != nil {
		return nil, err
	}
	if _, err := s.compiled.get(script.code); err != nil {
		return nil, engine.Errorf("ERR Error compiling script (new function): %v", err)
	}
	return script, nil
}

// prepareLoad leaves the machine code in the cache, where scriptLoad finds it.
func (s *Service) prepareLoad(_ *engine.Tx, args [][]byte) func() {
	_, _ = s.compileScript(args[2])
	return nil
}

func (s *Service) scriptLoad(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	script, err := s.compileScript(args[2])
	if err != nil {
		return err
	}
	if err := s.spaceOf(tx).scripts.add(script, true); err != nil {
		return err
	}
	out.BulkString(script.name)
	return nil
}

func (s *Service) scriptExists(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	out.Array(len(args) - 2)
	for _, digest := range args[2:] {
		out.Int(engine.OneIf(s.spaceOf(tx).scripts.withDigest(digest) != nil))
	}
	return nil
}

func (s *Service) scriptShow(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	script := s.spaceOf(tx).scripts.withDigest(args[2])
	if script == nil {
		return errNoScript
	}
	out.BulkString(script.original)
	return nil
}

func (s *Service) scriptFlush(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	if len(args) > 3 || len(args) == 3 && !isFlushMode(args[2]) {
		return errFlushOption
	}
	s.spaceOf(tx).scripts.flush()
	out.Status("OK")
	return nil
}

func isFlushMode(word []byte) bool { return arg.Is(word, "sync") || arg.Is(word, "async") }

func scriptDebug(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	if !arg.Is(args[2], "no") {
		return errNoDebugger
	}
	out.Status("OK")
	return nil
}
