package scripts

import (
	"bytes"
	"strings"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

const (
	errNoFunction    engine.Error = "ERR Function not found"
	errRestorePolicy engine.Error = "ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE."
	errBadPayload    engine.Error = "ERR DUMP payload version or checksum are wrong"
)

// The effects of a change to a space's libraries.
const (
	effectLoad   = "@function-load"   // code
	effectDelete = "@function-delete" // name
)

var librariesLock = [][]byte{[]byte(engine.LibrariesKey)}

func (s *Service) functionCommands() []engine.Spec {
	const usage = "function numkeys [key ...] [arg ...]"
	change := func(name, usage string, arity int, flags engine.Flags, run engine.Handler) engine.Spec {
		return engine.Spec{
			Name: name, Usage: usage, Arity: arity, Flags: flags | engine.Write | engine.NoScript | engine.OwnLocks, Run: run,
			Locks:   func(plan *engine.Plan, _ [][]byte) { plan.Script(engine.ScopeSlot, librariesLock) },
			Prepare: s.prepareChange,
		}
	}
	return []engine.Spec{
		s.runCommand("fcall", usage, 0, s.functionNamed),
		s.runCommand("fcall_ro", usage, engine.ReadOnly, s.functionNamed),
		s.throttleCommand(),
		change("function|load", "[REPLACE] code", -3, engine.DenyOOM, s.functionLoad),
		change("function|delete", "library", 3, 0, s.functionDelete),
		change("function|flush", "[ASYNC|SYNC]", -2, 0, s.functionFlush),
		change("function|restore", "payload [FLUSH|APPEND|REPLACE]", -3, engine.DenyOOM, s.functionRestore),
		change(effectLoad, "", 2, engine.Internal, s.replayLoad),
		change(effectDelete, "", 2, engine.Internal, s.functionDelete),
		{Name: "function|dump", Arity: 2, Flags: engine.NoScript, Run: s.functionDump},
		{Name: "function|list", Usage: "[LIBRARYNAME pattern] [WITHCODE]", Arity: -2, Flags: engine.NoScript, Run: s.functionList},
		{Name: "function|stats", Arity: 2, Flags: engine.NoScript, Run: s.functionStats},
		{Name: "function|kill", Arity: 2, Flags: engine.NoScript, Run: s.killer(functionChunk, errFunctionKilled)},
	}
}

func (s *Service) functionNamed(tx *engine.Tx, name []byte) (*callable, error) {
	functions := s.spaceOf(tx).libraries.Load().functions
	if f := functions[string(name)]; f != nil {
		return &f.callable, nil
	}
	if b := s.builtins[string(name)]; b != nil {
		return &b.callable, nil
	}
	if folded := bytes.ToLower(name); !bytes.Equal(folded, name) {
		return s.functionNamed(tx, folded)
	}
	return nil, errNoFunction
}

// load makes a library of its code, without installing it.
func (s *Service) load(tx *engine.Tx, code []byte) (*library, error) {
	if isModule(code) {
		return s.loadModule(tx, code)
	}
	return s.loadLua(tx, code)
}

// isReplay reports whether the library being loaded was accepted earlier. It then loads
// without limits, because a store must open whatever its settings and its machine now are.
func isReplay(tx *engine.Tx) bool {
	spec := tx.Command()
	return spec != nil && spec.Name == effectLoad
}

// prepareChange leaves the machine code of a FUNCTION LOAD in the cache, and a worker for its main chunk.
func (s *Service) prepareChange(tx *engine.Tx, args [][]byte) func() {
	if isModule(args[len(args)-1]) {
		return s.prepareModule(tx, args[len(args)-1])
	}
	if _, code, err := readLibrary(args[len(args)-1]); err == nil {
		(&program{source: source{functionChunk, string(code)}}).compile(s)
	}
	return s.workers.reserve(tx)
}

// change replaces the space's libraries with what edit makes of them, and logs the difference.
func (s *Service) change(tx *engine.Tx, edit func(*libraries) (*libraries, error)) error {
	if tx.Draft() != nil {
		return s.draftChange(tx, edit)
	}
	if err := tx.Confine(engine.ScopeSlot, librariesLock); err != nil {
		return err
	}
	defer tx.Unconfine()
	if err := tx.Writable(); err != nil {
		return err
	}
	current := &s.spaceOf(tx).libraries
	old := current.Load()
	next, err := edit(old)
	if err != nil {
		return err
	}
	if size := next.size(); size > maxKeptBytes && size > old.size() && !isReplay(tx) {
		return errTooMuchCode("libraries", "FUNCTION DELETE")
	}
	for _, gone := range old.sorted() {
		if next.byName[gone.name] != gone {
			tx.Record(effectDelete, []byte(gone.name))
		}
	}
	for _, added := range next.sorted() {
		if old.byName[added.name] != added {
			tx.Record(effectLoad, []byte(added.code))
		}
	}
	current.Store(next)
	tx.AnnounceLibraries()
	return nil
}

func (s *Service) install(tx *engine.Tx, code []byte, replace bool, out engine.Reply) error {
	loaded, err := s.load(tx, code)
	if err != nil {
		return err
	}
	if err := s.change(tx, func(l *libraries) (*libraries, error) { return l.with([]*library{loaded}, replace, "'") }); err != nil {
		return err
	}
	out.BulkString(loaded.name)
	return nil
}

func (s *Service) functionLoad(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	options, code := args[2:len(args)-1], args[len(args)-1]
	for _, option := range options {
		if !arg.Is(option, "replace") {
			return engine.Errorf("ERR Unknown option given: %.128s", option)
		}
	}
	return s.install(tx, code, len(options) > 0, out)
}

func (s *Service) replayLoad(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	return s.install(tx, args[1], true, out)
}

func (s *Service) changeAndConfirm(tx *engine.Tx, out engine.Reply, edit func(*libraries) (*libraries, error)) error {
	if err := s.change(tx, edit); err != nil {
		return err
	}
	out.Status("OK")
	return nil
}

func (s *Service) functionDelete(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	return s.changeAndConfirm(tx, out, func(l *libraries) (*libraries, error) { return l.without(string(args[len(args)-1])) })
}

func tooManyArguments(subcommand []byte) error {
	return engine.Errorf("ERR unknown subcommand or wrong number of arguments for %s. Try FUNCTION HELP.", engine.Quote(subcommand))
}

func (s *Service) functionFlush(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	switch {
	case len(args) > 3:
		return tooManyArguments(args[1])
	case len(args) == 3 && !isFlushMode(args[2]):
		return engine.Error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option")
	}
	return s.changeAndConfirm(tx, out, func(*libraries) (*libraries, error) { return new(libraries), nil })
}

// AppendLibraries adds the effects that load a space's libraries into the space numbered target.
func (s *Service) AppendLibraries(effects engine.Effects, space, target int) engine.Effects {
	for _, l := range s.spaces[space].libraries.Load().sorted() {
		effects = effects.AppendKeyless(target, effectLoad, []byte(l.code))
	}
	return effects
}

// Libraries returns the spaces' libraries, as a copy of the spaces needs them.
func (s *Service) Libraries() engine.Annex { return annex{s} }

type annex struct{ service *Service }

func (annex) Lock(plan *engine.Plan, space int) { plan.Key(space, librariesLock[0]) }

func (a annex) Export(effects engine.Effects, space int) engine.Effects {
	return a.service.AppendLibraries(effects, space, space)
}

func (a annex) Clear(effects engine.Effects, space int) engine.Effects {
	for name := range a.service.spaces[space].libraries.Load().byName {
		effects = effects.AppendKeyless(space, effectDelete, []byte(name))
	}
	return effects
}

func (s *Service) functionDump(tx *engine.Tx, _ [][]byte, out engine.Reply) error {
	out.Bulk(s.AppendLibraries(nil, tx.Space().Index(), 0).Seal())
	return nil
}

func (s *Service) functionRestore(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	policy := "append"
	if len(args) > 4 {
		return tooManyArguments(args[1])
	} else if len(args) == 4 {
		policy = strings.ToLower(string(args[3]))
	}
	if policy != "append" && policy != "replace" && policy != "flush" {
		return errRestorePolicy
	}
	effects, err := engine.Unseal(args[2])
	if err != nil {
		return err
	}
	var restored []*library
	err = effects.Each(func(effect *engine.Effect) error {
		if len(effect.Args) != 2 || string(effect.Args[0]) != effectLoad {
			return errBadPayload
		}
		loaded, err := s.load(tx, effect.Args[1])
		restored = append(restored, loaded)
		return err
	})
	if err != nil {
		return err
	}
	return s.changeAndConfirm(tx, out, func(l *libraries) (*libraries, error) {
		if policy == "flush" {
			l = new(libraries)
		}
		return l.with(restored, policy == "replace", "")
	})
}
