package scripts

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/scripts/lua"
)

const (
	// loadTimeout bounds a library's main chunk when it is loaded, as in Redis.
	loadTimeout = 500 * time.Millisecond
	// maxFunctions bounds a library, whose functions are all made again or copied for each call.
	maxFunctions = 1000
)

// A registration is the state of redis.register_function while a library's main chunk runs. That happens
// when it is loaded, to learn its functions, and again to make the heap from which each call starts.
type registration struct {
	open bool

	loading   *luaLibrary
	callbacks lua.Value // by name, in a table on the stack
}

type luaLibrary struct {
	program
	functions []*function
}

// callback returns what a library's main chunk registers as the function being called.
func (w *worker) callback(chunk lua.Value) lua.Value {
	callbacks := w.SetUp(func() lua.Value {
		callbacks := w.NewTable(0, 0)
		w.Push(callbacks)
		w.register(registration{callbacks: callbacks}, chunk)
		return callbacks
	})
	callback := w.GetField(callbacks, w.run.name)
	if callback == lua.Nil {
		w.fail("The library did not register " + w.run.name + " this time. Its main chunk must always do the same")
	}
	return callback
}

func (w *worker) register(r registration, chunk lua.Value) {
	w.registration, w.registration.open = r, true
	defer func() { w.registration = registration{} }()
	w.Call(chunk)
}

// readLibrary returns the name and the code of what FUNCTION LOAD was given.
func readLibrary(text []byte) (name string, code []byte, err error) {
	words, code, ok := splitShebang(text)
	switch {
	case !ok:
		return "", nil, engine.Error("ERR Invalid library metadata")
	case words == nil:
		return "", nil, engine.Error("ERR Missing library metadata")
	}
	for i, option := range words[1:] {
		key, value, _ := bytes.Cut(option, []byte("="))
		if !arg.Is(key, "name") {
			return "", nil, engine.Errorf("ERR Invalid metadata value given: %.128s", option)
		}
		if i > 0 {
			return "", nil, engine.Error("ERR Invalid metadata value, name argument was given multiple times")
		}
		name = string(value)
	}
	switch {
	case len(words) == 1:
		return "", nil, engine.Error("ERR Library name was not given")
	case !isName(name):
		return "", nil, errBadName
	case !arg.Is(words[0], "lua"):
		return "", nil, engine.Errorf("ERR Engine %s not found", engine.Quote(words[0]))
	}
	return name, code, nil
}

// loadLua compiles a library, and runs its main chunk to learn its functions.
func (s *Service) loadLua(tx *engine.Tx, text []byte) (*library, error) {
	name, code, err := readLibrary(text)
	if err != nil {
		return nil, err
	}
	loaded := &library{name: name, engine: "LUA", code: string(text)}
	found := &luaLibrary{program: program{source: source{functionChunk, loaded.code[len(text)-len(code):]}}}
	compiled, err := s.compiled.get(&found.program)
	if err != nil {
		return nil, engine.Errorf("ERR Error compiling function: %v", err)
	}
	w, err := s.workers.acquire(tx)
	if err != nil {
		return nil, err
	}
	defer s.workers.release(tx, w)

	limits := lua.Limits{Timeout: loadTimeout, Memory: s.limits.Memory}
	if isReplay(tx) {
		limits = lua.Limits{}
	}
	err = w.Run(compiled, limits, func(chunk lua.Value) { w.register(registration{loading: found}, chunk) })
	if raised, ok := errors.AsType[*lua.Error](err); ok {
		return nil, &LoadError{engine.Error("ERR Error registering functions: " + w.errorText(raised)), raised.Chunk, raised.Line}
	}
	if errors.Is(err, lua.ErrTimeout) {
		err = errors.New("ERR FUNCTION LOAD timeout")
	}
	switch {
	case err != nil:
		return nil, engine.Errorf("ERR Error registering functions: %v", err)
	case len(found.functions) == 0:
		return nil, engine.Error("ERR No functions registered")
	}
	loaded.functions = found.functions
	return loaded, nil
}

// registerFunction implements redis.register_function(name, callback), and its form with named arguments.
func registerFunction(state *lua.State) int {
	w := workerOf(state)
	if !w.registration.open {
		w.fail("server.register_function can only be called on FUNCTION LOAD command")
	}
	name, callback := w.Arg(1), w.Arg(2)
	if w.NumArgs() == 1 && name.IsTable() {
		name, callback = w.GetField(name, "function_name"), w.GetField(name, "callback")
	}
	if w.registration.loading != nil {
		w.learnFunction(name, callback)
	} else if name.IsString() {
		w.Set(w.registration.callbacks, name, callback)
	}
	return 0
}

func (w *worker) learnFunction(name, callback lua.Value) {
	f := &function{callable: callable{chunk: functionChunk, code: &w.registration.loading.program}}
	switch {
	case w.NumArgs() < 1 || w.NumArgs() > 2:
		w.fail("wrong number of arguments to server.register_function")
	case w.NumArgs() == 1:
		w.readNamedArguments(f)
	case !name.IsString():
		w.fail("first argument to server.register_function must be a string")
	case callback.Type() != lua.TypeFunction:
		w.fail("second argument to server.register_function must be a function")
	}
	f.name = string(w.Bytes(name))
	found := w.registration.loading
	switch {
	case !isName(f.name):
		w.fail("Function names " + nameRule)
	case slices.ContainsFunc(found.functions, func(other *function) bool { return strings.EqualFold(other.name, f.name) }):
		w.fail("Function already exists in the library")
	case len(found.functions) == maxFunctions:
		w.Errorf("a library may have at most %d functions", maxFunctions)
	}
	found.functions = append(found.functions, f)
}

func (w *worker) readNamedArguments(f *function) {
	named := w.Arg(1)
	if !named.IsTable() {
		w.fail("calling server.register_function with a single argument is only applicable to Lua table (representing named arguments).")
	}
	for key, v, cursor := w.Next(named, 0); key != lua.Nil; key, v, cursor = w.Next(named, cursor) {
		if !key.IsString() {
			w.fail("named argument key given to server.register_function is not a string")
		}
		switch argument := string(w.Bytes(key)); {
		case argument == "flags":
			f.flags = w.readFlags(v)
		case argument == "callback":
			if v.Type() != lua.TypeFunction {
				w.fail("callback argument given to server.register_function must be a function")
			}
		case argument != "function_name" && argument != "description":
			w.fail("unknown argument given to server.register_function")
		case !v.IsString():
			w.fail(argument + " argument given to server.register_function must be a string")
		case argument == "description":
			f.about = new(string(w.Bytes(v)))
		}
	}
	if w.GetField(named, "function_name") == lua.Nil {
		w.fail("server.register_function must get a function name argument")
	}
	if w.GetField(named, "callback") == lua.Nil {
		w.fail("server.register_function must get a callback argument")
	}
}

func (w *worker) readFlags(list lua.Value) (declared flags) {
	if !list.IsTable() {
		w.fail("flags argument to server.register_function must be a table representing function flags")
	}
	for i := 1; w.GetInt(list, i) != lua.Nil; i++ {
		flag, known := flags(0), false
		if name := w.GetInt(list, i); name.IsString() {
			flag, known = flagNamed(w.Bytes(name))
		}
		if !known {
			w.fail("unknown flag given")
		}
		declared |= flag
	}
	return declared
}
