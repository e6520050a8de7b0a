package scripts

import (
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
	"github.com/brinkcache/brink/scripts/lua"
)

const (
	errNoArguments  engine.Error = "ERR Please specify at least one argument for this call"
	errArgumentType engine.Error = "ERR Command arguments must be strings or integers"
)

// literalCommands numbers the string literals that name commands, at compile
// time, so that redis.call('GET', ...) looks nothing up when it runs.
type literalCommands struct {
	commands *engine.Commands

	mu    sync.Mutex
	tags  map[*engine.Spec]uint16
	byTag [1024]atomic.Pointer[engine.Spec]
}

func (l *literalCommands) tag(literal []byte) uint16 {
	spec := l.commands.Lookup(literal)
	if spec == nil {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tags[spec] == 0 && len(l.tags)+1 < len(l.byTag) {
		if l.tags == nil {
			l.tags = map[*engine.Spec]uint16{}
		}
		tag := uint16(len(l.tags) + 1)
		l.tags[spec] = tag
		l.byTag[tag].Store(spec)
	}
	return l.tags[spec]
}

func (l *literalCommands) lookup(tag uint16, name []byte) *engine.Spec {
	if tag != 0 {
		return l.byTag[tag].Load()
	}
	return l.commands.Lookup(name)
}

// callCommand is redis.call, which raises a command's error.
func callCommand(state *lua.State) int {
	w := runningWorker(state, "call")
	if err := w.command(); err != nil {
		w.Raise(w.failure(err))
	}
	return 1
}

// tryCommand is redis.pcall, which returns it.
func tryCommand(state *lua.State) int {
	w := runningWorker(state, "pcall")
	if err := w.command(); err != nil {
		w.Push(w.failure(err))
	}
	return 1
}

// command runs the command that the running function's arguments spell, and pushes its reply if that is wanted.
func (w *worker) command() error {
	call := &w.call
	size, err := w.takeArguments()
	if err != nil {
		return err
	}
	call.Spec = w.run.service.literals.lookup(w.Tag(w.Arg(1)), call.Args[0])
	switch err = w.run.admit(call); {
	case err != nil:
	case w.Postponed():
		err = w.run.tx.Invoke(call, engine.Discard)
	default:
		err = w.run.tx.Invoke(call, w.builder.start())
		if result := w.builder.finish(); err == nil {
			w.Push(result)
		}
	}
	w.CheckSize(w.run.tx.Overhead())
	w.Charge(w.run.fuel(call, size))
	return err
}

// failure returns a command's error as a Lua value.
func (w *worker) failure(err error) lua.Value {
	if errors.Is(err, engine.ErrNoRoom) { // Half of its writes would be worse than none.
		w.Stop(engine.ErrNoRoom + " The script was stopped, and its writes were undone.")
	}
	w.run.noteFailure(engine.Message(err))
	return w.errorTable(w.run.failure)
}

// caught makes pcall give a command's error as text, as it does in Redis.
func caught(state *lua.State, err lua.Value) lua.Value {
	if err.IsTable() && workerOf(state).field(err, nameErr).IsString() {
		return workerOf(state).field(err, nameErr)
	}
	return err
}

// runningWorker returns the worker for a function of the redis library that
// needs a transaction, which the main chunk of a library does not have.
func runningWorker(state *lua.State, function string) *worker {
	w := state.Host.(*worker)
	if w.registration.open {
		w.lacks(function)
	}
	return w
}

func (w *worker) lacks(global string) {
	w.Errorf("Script attempted to access nonexistent global variable '%s'", global)
}

// takeArguments makes w.call.Args the running function's arguments as text, and returns about their size.
func (w *worker) takeArguments() (size int, err error) {
	n := w.NumArgs()
	if n > cap(w.call.Args) {
		w.call.Args = make([][]byte, 2*n)
	}
	w.call.Args = w.call.Args[:n]
	size, allText := w.ArgTexts(w.call.Args)
	switch {
	case n == 0:
		return 0, errNoArguments
	case allText:
		return size, nil
	}
	return size, w.spellNumbers()
}

// spellNumbers fills in the arguments that are numbers. They keep all their digits, unlike in tostring.
func (w *worker) spellNumbers() error {
	w.digits = w.digits[:0]
	for i, values := 0, w.Args(); i < values.Len(); i++ {
		v := values.At(i)
		if v.IsString() {
			continue
		}
		if !v.IsNumber() {
			return errArgumentType
		}
		start := len(w.digits)
		if f := v.Float(); f != f && math.Signbit(f) {
			w.digits = append(w.digits, '-')
		}
		w.digits = number.AppendFloat(w.digits, v.Float()+0) // Adding zero turns -0 into 0.
		w.call.Args[i] = slices.Clip(w.digits[start:])
	}
	return nil
}
