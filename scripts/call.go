package scripts

import (
	"errors"
	"math"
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

// commandCaller returns redis.call, which raises a command's error, or redis.pcall, which returns it.
func commandCaller(name string, raises bool) lua.Function {
	return func(state *lua.State) int {
		w, out := runningWorker(state, name), engine.Discard
		if !w.Postponed() {
			out = w.builder.start()
		}
		err := w.prepareCall()
		if err == nil {
			err = w.run.tx.Invoke(&w.call, out)
			w.builder.finish()
			w.CheckSize(w.run.tx.Overhead())
			w.Charge(w.run.workFuel(w.call.Spec))
		}
		switch {
		case err != nil && raises:
			w.Raise(w.failure(err))
		case err != nil:
			w.Push(w.failure(err))
		case !w.Postponed():
			w.Push(w.builder.result)
		}
		return 1
	}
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
		w.Errorf("Script attempted to access nonexistent global variable '%s'", function)
	}
	return w
}

// prepareCall makes w.call of the running function's arguments, if the script may make that call.
func (w *worker) prepareCall() (err error) {
	call, values := &w.call, w.Args()
	if call.Args, err = w.commandArguments(values); err != nil {
		return err
	}
	call.Spec = w.run.service.literals.lookup(w.Tag(values.At(0)), call.Args[0])
	w.Charge(commandFuel(call.Spec, call.Args))
	return w.run.admit(call)
}

// commandArguments returns views of values as text. A number
// keeps all its digits, unlike in tostring.
func (w *worker) commandArguments(values lua.List) ([][]byte, error) {
	if values.Len() == 0 {
		return nil, errNoArguments
	}
	args, digits := w.call.Args[:0], w.digits[:0]
	for i := range values.Len() {
		switch v := values.At(i); {
		case v.IsString():
			args = append(args, w.Bytes(v))
		case v.IsNumber():
			start := len(digits)
			if f := v.Float(); f != f && math.Signbit(f) {
				digits = append(digits, '-')
			}
			digits = number.AppendFloat(digits, v.Float()+0) // Adding zero turns -0 into 0.
			args = append(args, digits[start:len(digits):len(digits)])
		default:
			return nil, errArgumentType
		}
	}
	w.digits = digits
	return args, nil
}
