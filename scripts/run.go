package scripts

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/wasm"
)

const (
	errUnknownCommand engine.Error = "ERR Unknown command called from script"
	errCommandArity   engine.Error = "ERR Wrong number of args calling command from script"
	errNotInScripts   engine.Error = "ERR This command is not allowed from script"
	errReadOnly       engine.Error = "ERR Write commands are not allowed from read-only scripts."
)

// A run is an invocation in progress: its transaction, its limits and the
// rules for its commands. It knows no language.
type run struct {
	invocation
	service *Service
	limits  *Limits
	start   engine.Savepoint
	// vetted are the flags of the commands that the run may have to refuse. After its first write a
	// full space no longer stops it: half of its writes would be worse than all.
	vetted  engine.Flags
	failure string // the last error from a command, until it is known whether the script passes it on

	since  time.Time // when it joined the running set, which a short run never does
	killed atomic.Pointer[error]
}

// confine takes the invocation's locks.
func (c *invocation) confine(limits *Limits) error {
	if err := c.tx.Confine(c.flags.scope(limits), c.keys); err != nil {
		return err
	}
	return c.tx.EnterScope()
}

// begin starts a run whose invocation is confined.
func (r *run) begin(s *Service, c *invocation) {
	r.service, r.limits, r.vetted = s, &s.limits, engine.NoScript
	if c.flags&undeclared != 0 {
		r.vetted |= engine.Write | engine.DenyOOM
	} else if c.readOnly {
		r.vetted |= engine.Write
	}
	r.callable, r.tx, r.keys, r.args, r.out, r.readOnly = c.callable, c.tx, c.keys, c.args, c.out, c.readOnly
	if len(c.keys) > 0 && len(c.keys[0]) > 0 {
		c.tx.Peek(c.keys[0]) // Looking it up here keeps the calls from the script shallow.
	}
	r.start = c.tx.Savepoint()
}

// end keeps the run's writes or, if a limit or a kill stopped it, undoes them
// and returns the error to reply with.
func (r *run) end(stop error) error {
	if stop == nil {
		r.tx.Release(r.start)
	} else {
		r.tx.Rollback(r.start)
	}
	r.tx.Unconfine()
	r.noteFailure("")
	if !r.since.IsZero() {
		r.service.running.remove(r)
	}
	r.invocation = invocation{}

	const undone = ", and was stopped. Its writes were undone"
	switch {
	case stop == nil:
		return nil
	case errors.Is(stop, lua.ErrTimeout):
		return engine.Errorf("ERR Script ran past script-timeout (%v)%s", r.limits.Timeout, undone)
	case errors.Is(stop, lua.ErrMemory):
		return engine.Errorf("ERR Script needed more than script-memory (%d bytes)%s", r.limits.Memory, undone)
	}
	return stop
}

// noteFailure holds a command's error, and reports the one before it as caught.
func (r *run) noteFailure(message string) {
	if r.failure != "" && r.tx.Client().OnCaught != nil {
		r.tx.Client().OnCaught(r.failure)
	}
	r.failure = message
}

// passOn returns an error that the script replies with. If that came from a command, it was not caught.
func (r *run) passOn(message string) string {
	if message == r.failure {
		r.failure = ""
	}
	return message
}

// poll is called now and then by a long run, and returns the reason if it was killed.
func (r *run) poll() error {
	if r.since.IsZero() {
		r.service.running.add(r)
		r.tx.Client().Lengthy = true
	}
	if reason := r.killed.Load(); reason != nil {
		return *reason
	}
	if limit := r.tx.Client().ScriptLimit; limit > 0 && time.Since(r.since) > limit {
		return engine.Errorf("ERR Script ran past its caller's limit (%v)", limit)
	}
	return nil
}

// admit checks that the script may make a call, whose Spec is that of the
// command's name or nil, and resolves its subcommand.
func (r *run) admit(call *engine.Call) error {
	if spec := call.Spec; spec == nil || spec.Flags&r.vetted != 0 || spec.Subcommands != nil || !spec.Accepts(len(call.Args)) {
		if err := r.vet(call); err != nil {
			return err
		}
	}
	return r.tx.Admit(call)
}

func (r *run) vet(call *engine.Call) error {
	if call.Spec == nil {
		return errUnknownCommand
	}
	spec, err := call.Spec.Resolve(call.Args)
	switch {
	case spec == nil:
		return err
	case err != nil:
		err = errCommandArity
	case spec.Flags&engine.NoScript != 0:
		err = errNotInScripts
	case spec.Flags&engine.Write != 0 && r.readOnly:
		err = errReadOnly
	case spec.Flags&r.vetted&engine.DenyOOM != 0:
		err = r.tx.Space().Refusal()
	}
	if err != nil {
		spec.AddFigures(engine.CommandFigures{Rejected: 1})
		return err
	}
	if call.Spec = spec; spec.Flags&engine.Write != 0 {
		r.vetted = engine.NoScript
	}
	return nil
}

// fuel returns what to charge, in about nanoseconds, after a call whose arguments have this
// size. The run so looks at the clock after each command that may have taken long.
func (r *run) fuel(call *engine.Call, size int) int {
	fuel := 100 + 20*len(call.Args) + size/8
	if spec := call.Spec; spec != nil && spec.Flags&engine.Fast == 0 {
		fuel += 2000 + min(r.tx.Workload(spec), wasm.FuelSlice)
	}
	return fuel
}
