package scripts

import (
	"bytes"
	"errors"
	"math"
	"strings"
	"sync"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/wasm/precompiled"
)

func isModule(code []byte) bool { return bytes.HasPrefix(code, []byte(precompiled.Magic)) }

// modules loads libraries that come as WebAssembly.
type modules struct {
	runtime *precompiled.Runtime
	// compiling lets one compile at a time, as a large one takes seconds and much memory.
	compiling sync.Mutex
	prepared  sync.Map // a preparedModule to its func() (*library, error)
}

// A preparedModule was loaded for a MULTI, before it took its locks.
type preparedModule struct {
	tx   *engine.Tx
	code string
}

func (s *Service) prepareModule(tx *engine.Tx, code []byte) (finish func()) {
	loaded, err := s.loadModule(tx, code)
	key := preparedModule{tx, string(code)}
	s.modules.prepared.Store(key, func() (*library, error) { return loaded, err })
	return func() { s.modules.prepared.Delete(key) }
}

// loadModule compiles and initialises a module, whose exports become the library's functions.
func (s *Service) loadModule(tx *engine.Tx, code []byte) (*library, error) {
	text := string(code)
	if result, ok := s.modules.prepared.Load(preparedModule{tx, text}); ok {
		return result.(func() (*library, error))()
	}
	limits := precompiled.Limits{Timeout: s.limits.Timeout, Memory: s.limits.Memory}
	if isReplay(tx) {
		limits = precompiled.Limits{Memory: math.MaxInt}
	}
	s.modules.compiling.Lock()
	module, err := s.modules.runtime.Load(code, limits)
	s.modules.compiling.Unlock()
	if err != nil {
		return nil, engine.Errorf("ERR Error loading WebAssembly module: %v", err)
	}
	if !isName(module.Name) {
		return nil, errBadName
	}
	loaded := &library{name: module.Name, engine: "WASM", code: text}
	for i, exported := range module.Functions {
		if !isName(exported.Name) {
			return nil, engine.Errorf("ERR Function names can only contain letters, numbers, or underscores(_), unlike the export %.80q", exported.Name)
		}
		f := &function{callable: callable{chunk: functionChunk, name: exported.Name, body: &export{module, i}}}
		for name := range strings.FieldsFuncSeq(exported.Flags, func(r rune) bool { return r == ',' }) {
			flag, known := flagNamed([]byte(name))
			if !known {
				return nil, engine.Errorf("ERR Unknown flag %q given to the function %s", name, f.name)
			}
			f.flags |= flag
		}
		loaded.functions = append(loaded.functions, f)
	}
	return loaded, nil
}

// An export is a function of a module.
type export struct {
	module *precompiled.Module
	index  int
}

// run takes a worker as Lua does, so that one pool bounds the runs of every language.
func (e *export) run(s *Service, c invocation) error {
	w, err := s.workers.confine(&c, &s.limits)
	if err != nil {
		return err
	}
	defer s.workers.release(c.tx, w)

	w.run.begin(s, &c)
	limits := precompiled.Limits{Timeout: s.limits.Timeout, Memory: s.limits.Memory, Poll: w.poll}
	err = e.module.Call(e.index, c.keys, c.args, limits, moduleHost{w})
	if trap, ok := errors.AsType[precompiled.Trap](err); ok {
		_ = w.run.end(nil) // Like an error in Lua, it keeps the writes before it.
		return engine.Errorf("ERR Function %s trapped: %v", c.name, trap)
	}
	if errors.Is(err, precompiled.ErrMemory) {
		err = lua.ErrMemory
	}
	return w.run.end(err)
}

// A moduleHost connects a module to the run of a worker.
type moduleHost struct{ w *worker }

func (h moduleHost) Command(args [][]byte, reply *precompiled.Values) (fuel, overhead int) {
	r, call := &h.w.run, &h.w.call
	var err error = errNoArguments
	if len(args) > 0 {
		call.Spec, call.Args = r.service.engine.Commands().Lookup(args[0]), append(call.Args[:0], args...)
		if err = r.admit(call); err == nil {
			err = r.tx.Invoke(call, moduleReply{reply})
		}
		size := 0
		for _, arg := range args {
			size += len(arg)
		}
		fuel = r.fuel(call, size)
	}
	if err != nil {
		moduleReply{reply}.Error(engine.Message(err))
	}
	return fuel, r.tx.Overhead()
}

func (h moduleHost) Reply(result *precompiled.Values) {
	out := h.w.run.out
	for v, ok := result.Next(); ok; v, ok = result.Next() {
		switch v.Kind {
		case precompiled.Null:
			out.Null()
		case precompiled.Integer:
			out.Int(v.Number)
		case precompiled.String:
			out.Bulk(v.Text)
		case precompiled.Status:
			out.Status(string(v.Text))
		case precompiled.Error:
			out.Error(string(v.Text))
		case precompiled.Array:
			out.Array(int(v.Number))
		}
	}
}

// A moduleReply is the engine.Reply that a module reads, in the shapes of RESP2.
type moduleReply struct{ to *precompiled.Values }

func (r moduleReply) Null()                          { r.to.Add(precompiled.Null, 0) }
func (r moduleReply) NullArray()                     { r.Null() }
func (r moduleReply) Bool(value bool)                { r.Int(engine.OneIf(value)) }
func (r moduleReply) Int(value int64)                { r.to.Add(precompiled.Integer, value) }
func (r moduleReply) BigNumber(digits []byte)        { r.Bulk(digits) }
func (r moduleReply) Status(text string)             { precompiled.AddText(r.to, precompiled.Status, text) }
func (r moduleReply) Error(message string)           { precompiled.AddText(r.to, precompiled.Error, message) }
func (r moduleReply) Bulk(value []byte)              { precompiled.AddText(r.to, precompiled.String, value) }
func (r moduleReply) BulkString(value string)        { precompiled.AddText(r.to, precompiled.String, value) }
func (r moduleReply) Verbatim(_ string, text []byte) { r.Bulk(text) }
func (r moduleReply) Array(length int)               { r.to.Add(precompiled.Array, int64(length)) }
func (r moduleReply) Set(length int)                 { r.Array(length) }
func (r moduleReply) Map(pairs int)                  { r.Array(2 * pairs) }
func (r moduleReply) Push(length int)                { r.Array(length) }
func (r moduleReply) Protocol() int                  { return 2 }

func (r moduleReply) Double(value float64) {
	var digits [number.MaxFloatLength]byte
	r.Bulk(number.AppendFloat(digits[:0], value))
}
