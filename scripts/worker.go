package scripts

import (
	"errors"
	"fmt"
	"sync"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/scripts/lua"
)

// A worker is a Lua state, and what this package keeps with it from run to run.
//
// The path from a command into a script and back out to the engine is kept
// shallow. Past about 26 calls the processor no longer predicts where each
// returns, and every further level costs a script about 15 ns.
type worker struct {
	*lua.State
	run   run
	resp3 bool // the script's choice, by redis.setresp

	builder      valueBuilder
	call         engine.Call
	digits       []byte
	lastStatus   string
	registration registration

	// Bound once, because a closure is an allocation.
	enter func(chunk lua.Value)
	poll  func() error
}

func workerOf(state *lua.State) *worker {
	if w, ok := state.Host.(*worker); ok {
		return w
	}
	return newWorker(state)
}

func newWorker(state *lua.State) *worker {
	w := &worker{State: state}
	state.Host, w.builder.worker, w.poll, w.enter = w, w, w.run.poll, w.callMain
	return w
}

// callMain calls the run's script or function, and replies.
func (w *worker) callMain(chunk lua.Value) {
	if w.run.chunk == functionChunk {
		w.reply(w.Call(w.callback(chunk), w.NewStringArray(w.run.keys), w.NewStringArray(w.run.args)))
		return
	}
	w.SetVariable(keysVariable, w.NewStringArray(w.run.keys))
	w.SetVariable(argsVariable, w.NewStringArray(w.run.args))
	w.reply(w.Call(chunk))
}

// runLua runs an invocation, and either replies or returns an error.
func (s *Service) runLua(c *invocation) error {
	code, err := s.compiled.get(c.code)
	if err != nil {
		return err
	}
	w, err := s.workers.confine(c, &s.limits)
	if err != nil {
		return err
	}
	defer s.workers.release(c.tx, w)

	w.resp3 = false
	w.run.begin(s, c)
	err = w.Run(code, lua.Limits{Timeout: s.limits.Timeout, Memory: s.limits.Memory, Poll: w.poll}, w.enter)
	if err == nil {
		return w.run.end(nil)
	}
	if raised, ok := errors.AsType[*lua.Error](err); ok {
		text := w.run.passOn(w.errorText(raised))
		_ = w.run.end(nil) // As in Redis, an error keeps the writes before it.
		return engine.Error(fmt.Sprintf("%s script: on @%s:%d.", text, raised.Chunk, raised.Line))
	}
	return w.run.end(err)
}

// errorText returns the reply for an uncaught error, without its position.
func (w *worker) errorText(raised *lua.Error) string {
	switch v := raised.Value; {
	case v.IsTable():
		if message := w.field(v, nameErr); message.IsString() {
			return string(w.Bytes(message))
		}
		return "ERR unknown error"
	case v == lua.Nil:
		return "ERR nil"
	case v == lua.True, v == lua.False:
		return fmt.Sprint("ERR ", v == lua.True)
	case !v.IsString() && !v.IsNumber():
		return "ERR " + v.Type().String()
	}
	return "ERR " + raised.Message
}

// workers hands out Lua states so that no one waits for one while holding a lock.
type workers struct {
	runtime  *lua.Runtime
	reserved sync.Map // a MULTI's *engine.Tx to its *worker
}

// reserve sets a worker aside for all the scripts of a MULTI, until finish.
func (p *workers) reserve(tx *engine.Tx) (finish func()) {
	if p.reservedFor(tx) != nil {
		return nil
	}
	state, err := p.runtime.Acquire()
	if err != nil {
		return nil // The command will fail in the same way, and report it.
	}
	p.reserved.Store(tx, workerOf(state))
	return func() {
		p.reserved.Delete(tx)
		state.Release()
	}
}

func (p *workers) reservedFor(tx *engine.Tx) *worker {
	entry, _ := p.reserved.Load(tx)
	w, _ := entry.(*worker)
	return w
}

func (p *workers) acquire(tx *engine.Tx) (*worker, error) {
	if tx.InMulti() {
		if w := p.reservedFor(tx); w != nil {
			return w, nil
		}
	}
	state, err := p.runtime.Acquire()
	if err != nil {
		return nil, err
	}
	return workerOf(state), nil
}

func (p *workers) release(tx *engine.Tx, w *worker) {
	if !tx.InMulti() || p.reservedFor(tx) != w {
		w.Release()
	}
}

// confine returns a worker, with the invocation's locks taken. It takes the
// locks first if a worker is idle then. Otherwise scripts that queue behind one
// slow run would hold all the workers, and starve those of other shards.
func (p *workers) confine(c *invocation, limits *Limits) (*worker, error) {
	if !c.tx.InMulti() {
		if err := c.confine(limits); err != nil {
			return nil, err
		}
		if state := p.runtime.TryAcquire(); state != nil {
			return workerOf(state), nil
		}
		c.tx.Withdraw()
	}
	w, err := p.acquire(c.tx)
	if err != nil {
		return nil, err
	}
	if err := c.confine(limits); err != nil {
		p.release(c.tx, w)
		return nil, err
	}
	return w, nil
}
