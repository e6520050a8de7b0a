// Package exchange drives sessions for callers that ask and then wait: HTTP
// requests, and a Go program that embeds its node.
package exchange

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/edge/guest"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/wake"
)

// ErrEnded says that a command did not run, because its session is over.
const ErrEnded engine.Error = "TRYAGAIN the command was not run: the node is shutting down, or CLIENT KILL has ended its session"

// An Exchange is a session, and its Door. One goroutine uses it at a time.
type Exchange struct {
	// Words and Values are buffers for the caller.
	Words  command.Words
	Values command.Builder

	session  guest.Session
	client   *engine.Client
	call     engine.Call // Do's last
	spelling []byte      // of its name, if that alone gives its row
	out      output
	woken    wake.Bell
	caller   atomic.Pointer[context.Context] // while it sleeps
	spoiled  bool                            // it may have a command left in it
	place    place
}

// output lets each caller of a session bring its own encoder.
type output struct {
	engine.Reply
	version int
}

func (o *output) Protocol() int { return o.version }

// Open starts a session whose replies have the shapes of a version of RESP.
// It supplies the options' Door and Out. Close it when done.
func Open(host guest.Host, options guest.SessionOptions, version int) (e *Exchange, err error) {
	e = &Exchange{out: output{engine.Discard, version}, woken: wake.NewBell()}
	options.Door, options.Out = (*door)(e), &e.out
	if e.session, err = host.Open(options); err != nil {
		return nil, err
	}
	e.client = e.session.Client()
	return e, nil
}

// Assume runs the next commands for another identity, in its first space.
func (e *Exchange) Assume(identity engine.Identity) { e.session.Assume(identity) }

// Close ends the session.
func (e *Exchange) Close() { e.session.Close() }

// Resolve finds a command's row. The call has no Spec if it is unknown or malformed.
func (e *Exchange) Resolve(words [][]byte) engine.Call { return e.session.Resolve(words) }

// Client returns the session's client of the engine, which holds its space.
func (e *Exchange) Client() *engine.Client { return e.client }

// Run runs one command, and writes one value to out. It may be shown only if
// Run returns nil. A command that would change the session is refused.
func (e *Exchange) Run(ctx context.Context, call *engine.Call, out engine.Reply) error {
	e.out.Reply = out
	if err := e.offerShared(ctx, call); err != nil {
		return err
	}
	return e.finish(ctx)
}

// Do is Run for a command of Go values, in a space.
func (e *Exchange) Do(ctx context.Context, space int, args []any) command.Value {
	words, err := e.Words.Add(args)
	if err == nil {
		e.client.Select(space)
		if spec := e.call.Spec; len(e.spelling) > 0 && spec.Accepts(len(words)) && bytes.Equal(words[0], e.spelling) {
			e.call = engine.Call{Spec: spec, Args: words}
		} else {
			e.resolveAnew(words)
		}
		err = e.Run(ctx, &e.call, &e.Values)
		e.call.Args = nil
	}
	if err != nil {
		return command.Fail(err)
	}
	return e.Values.Take()
}

// resolveAnew notes what spares a caller that repeats its command the look-up. Rows of subcommands have a | in their names.
func (e *Exchange) resolveAnew(words [][]byte) {
	e.call, e.spelling = e.Resolve(words), e.spelling[:0]
	if spec := e.call.Spec; spec != nil && spec.Subcommands == nil && !strings.Contains(spec.Name, "|") {
		e.spelling = append(e.spelling, words[0]...)
	}
}

// ErrFull says that a pipeline was stopped because its replies had filled their buffer.
var ErrFull = errors.New("the replies are too large")

// RunEach is Run for a pipeline. If out has a method Full, that can stop it.
func (e *Exchange) RunEach(ctx context.Context, calls []engine.Call, out engine.Reply) error {
	e.out.Reply = out
	buffer, bounded := out.(interface{ Full() bool })
	for i := range calls {
		if bounded && buffer.Full() {
			return cmp.Or(e.finish(ctx), ErrFull)
		}
		switch err := e.offerShared(ctx, &calls[i]); {
		case i > 0 && errors.Is(err, ErrEnded):
			return unknown(errors.New("the session ended in the middle of the pipeline"))
		case err != nil:
			return err
		}
	}
	return e.finish(ctx)
}

// RunAtomic is Run for a transaction, whose value is an array of replies or an error. Its ticket is the first command's.
func (e *Exchange) RunAtomic(ctx context.Context, calls []engine.Call, out engine.Reply) error {
	queueing := &firstError{Reply: engine.Discard}
	e.out.Reply, e.spoiled = queueing, true
	err := e.offerWord(ctx, "multi", nil)
	for i := 0; i < len(calls) && err == nil && queueing.message == ""; i++ {
		err = e.offerShared(ctx, &calls[i])
	}
	if err != nil {
		return err
	}
	if queueing.message != "" { // The queue ends with the session, since its user may not be allowed to DISCARD.
		out.Error("EXECABORT Transaction discarded because of: " + queueing.message)
		return nil
	}
	e.out.Reply = out
	var ticket *engine.Ticket
	if len(calls) > 0 {
		ticket = calls[0].Ticket
	}
	if err := e.offerWord(ctx, "exec", ticket); err != nil {
		return err
	}
	e.spoiled = false
	return e.finish(ctx)
}

type firstError struct {
	engine.Reply
	message string
}

func (f *firstError) Error(message string) {
	if f.message == "" {
		f.message = message
	}
}

// Listen runs a command that starts pushes, and from then on calls sendable
// whenever what has been written to out may be sent, until that fails, ctx is
// done or the session ends.
func (e *Exchange) Listen(ctx context.Context, words [][]byte, out engine.Reply, sendable func() error) error {
	e.out.Reply = out
	call := e.Resolve(words)
	err := e.offer(ctx, &call)
	for err == nil {
		if err = e.flush(); err == nil {
			err = sendable()
		}
		if err == nil {
			err = e.sleep(ctx)
		}
	}
	return err
}

// Wake makes Listen call sendable. Any goroutine may call it.
func (e *Exchange) Wake() { e.woken.Ring() }

func (e *Exchange) offerWord(ctx context.Context, name string, ticket *engine.Ticket) error {
	call := e.Resolve([][]byte{[]byte(name)})
	call.Ticket = ticket
	return e.offer(ctx, &call)
}

func (e *Exchange) offerShared(ctx context.Context, call *engine.Call) error {
	if call.Spec != nil && call.Spec.Flags&(engine.Local|engine.NoScript) != 0 {
		if refusal := command.CheckShareable(call.Args); refusal != nil {
			err := e.finish(ctx) // Earlier replies go first.
			if err == nil {
				e.out.Error(engine.Message(refusal))
			}
			return err
		}
	}
	return e.offer(ctx, call)
}

func (e *Exchange) offer(ctx context.Context, call *engine.Call) error {
	for !e.session.Run(call) {
		if err := e.flush(); err != nil {
			return err
		}
		if err := e.sleep(ctx); err != nil {
			return err
		}
	}
	return nil
}

// finish waits until all commands have their replies, and those have passed the reply gate.
func (e *Exchange) finish(ctx context.Context) error {
	for {
		if err := e.flush(); err != nil || e.session.Answered() {
			return err
		}
		if err := e.sleep(ctx); err != nil {
			return e.giveUp(err)
		}
	}
}

// giveUp ends a wait for a key. An element that was taken at the last moment is still replied.
func (e *Exchange) giveUp(cause error) error {
	if e.session.Owes() {
		return cause
	}
	e.out.Reply = &unblocked{Reply: e.out.Reply}
	e.session.Unblock()
	if e.flush() == nil && e.session.Answered() && !e.out.Reply.(*unblocked).failed {
		return nil
	}
	return cause
}

type unblocked struct {
	engine.Reply
	failed bool
}

func (u *unblocked) Error(string) { u.failed = true }

func (e *Exchange) flush() error {
	if err := e.session.Flush(); err != nil {
		e.spoiled = true
		return unknown(err)
	}
	return nil
}

func unknown(cause error) error {
	if command.Code(cause) == "UNKNOWN" {
		return cause
	}
	return engine.Errorf("UNKNOWN the command may or may not have been applied: %v", cause)
}

func (e *Exchange) sleep(ctx context.Context) error {
	if e.session.Ending() && !e.session.Owes() {
		e.spoiled = true
		return ErrEnded
	}
	e.caller.Store(&ctx)
	defer e.caller.Store(nil)
	select {
	case <-e.woken:
		return nil
	case <-ctx.Done():
		e.spoiled = true
		return context.Cause(ctx)
	}
}

// A door is an Exchange as its session sees it.
type door Exchange

func (d *door) EndReply()       {}
func (d *door) EndPush()        {}
func (d *door) SetProtocol(int) {}
func (d *door) Wake()           { (*Exchange)(d).Wake() }

func (d *door) Gone() bool {
	ctx := d.caller.Load()
	return ctx != nil && (*ctx).Err() != nil
}
