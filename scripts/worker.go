package scripts

import (
	"errors"
	"fmt"
	"sync"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/scripts/lua"
)

// A worker is a Lua state, and what this package keeps with it from run to run.
type worker struct {
	*lua.State
	run   run
	entry luaEntry
	resp3 bool // the script's choice, by redis.setresp

	builder      valueBuilder
	args         [][]byte
	digits       []byte
	registration registration

	// Bound once, because a method value is an allocation.
	body func(chunk lua.Value)
	poll func() error
}

// A luaEntry starts a run: it calls a program's main chunk, and whatever
// follows from that, and returns the result.
type luaEntry interface {
	enter(w *worker, chunk lua.Value) lua.Value
}

func workerOf(state *lua.State) *worker {
	w, ok := state.Host.(*worker)
	if !ok {
		w = &worker{State: state}
		w.builder.worker, w.body, w.poll = w, w.enterAndReply, w.run.poll
		state.Host = w
	}
	return w
}

func (w *worker) enterAndReply(chunk lua.Value) { w.reply(w.entry.enter(w, chunk), w.run.out) }

// runLua runs a program for an invocation.
func (s *Service) runLua(p *program, entry luaEntry, c invocation) error {
	code, err := s.compiled.get(p)
	if err != nil {
		return err
	}
	limits := &s.limits
	w, err := s.workers.confine(&c, limits)
	if err != nil {
		return err
	}
	defer s.workers.release(c.tx, w)

	w.run.service, w.entry, w.resp3 = s, entry, false
	w.run.begin(c, limits)
	err = w.Run(code, lua.Limits{Timeout: limits.Timeout, Memory: limits.Memory, Poll: w.poll}, w.body)
	if err == nil {
		return w.run.end(nil)
	}
	if raised, ok := errors.AsType[*lua.Error](err); ok {
		_ = w.run.end(nil) // As in Redis, an error keeps the writes before it.
		return engine.Error(fmt.Sprintf("%s script: on @%s:%d.", w.errorText(raised), raised.Chunk, raised.Line))
	}
	return w.run.end(err)
}

// errorText returns the reply for an uncaught error, without its position.
func (w *worker) errorText(raised *lua.Error) string {
	switch v := raised.Value; {
	case v.IsTable():
		if message := w.GetField(v, "err"); message.IsString() {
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
