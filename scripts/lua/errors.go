package lua

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brinkcache/brink/scripts/lua/codegen"
	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/wasm"
)

// An Error is a Lua error that nothing caught.
type Error struct {
	Value   Value  // What was raised. It can be read until the State runs again or is released.
	Message string // Value as text if it is a string or a number, else empty.
	Chunk   string // Where the innermost Lua function was.
	Line    int
}

func (e *Error) Error() string { return e.Message }

// Raise raises v as a Lua error.
func (s *State) Raise(v Value) {
	e := &Error{Value: v}
	if text, ok := s.ToString(v); ok {
		s.Charge(len(s.Bytes(text)) / heap.Word)
		e.Message = string(s.Bytes(text))
	}
	for at := s.callerOf(s.frame.fp); at.fp != 0; at = s.callerOf(at.fp) {
		if at.site != nil {
			e.Chunk, e.Line = at.chunk.name, at.site.Line
			break
		}
	}
	s.Stop(e)
}

// Stop ends the run with err, which pcall cannot catch unless it is an *Error.
func (s *State) Stop(err error) {
	s.failure = err
	panic(wasm.ErrUnwind)
}

// Errorf raises a message that starts with the position of the caller.
func (s *State) Errorf(format string, args ...any) {
	s.Raise(s.NewString(s.positionAt(1) + fmt.Sprintf(format, args...)))
}

// ArgError raises "bad argument #i to 'f' (message)".
func (s *State) ArgError(i int, message string) {
	called := s.calledOperand(s.frame.fp)
	switch {
	case called.Kind == "":
		called.Name = "?"
	case called.Kind == "method" && i == 1:
		s.Errorf("calling '%s' on bad self (%s)", called.Name, message)
	case called.Kind == "method":
		i--
	}
	s.Errorf("bad argument #%d to '%s' (%s)", i, called.Name, message)
}

// operationError raises a message that has a position only if Lua code, not a Function, did the operation.
func (s *State) operationError(message string) {
	if s.inOperation() {
		message = s.positionAt(1) + message
	}
	s.Raise(s.NewString(message))
}

// operandError raises "attempt to index local 'x' (a nil value)" and its kin.
func (s *State) operandError(verb string, v Value, operand codegen.Operand) {
	what := "a " + v.Type().String() + " value"
	if operand.Kind != "" {
		name, _, _ := strings.Cut(operand.Name, "\x00") // Lua 5.1 formats it as a C string.
		what = fmt.Sprintf("%s '%s' (%s)", operand.Kind, name, what)
	}
	s.operationError("attempt to " + verb + " " + what)
}

// Try runs body and returns the Lua error that it raised, if any. A stop passes through.
func (s *State) Try(body func()) (caught *Error) {
	before := s.position
	defer func() {
		if r := recover(); r != nil {
			s.failure = s.takeFailure(r)
			caught = s.catch()
			s.frame, s.top, s.depth = before.frame, before.top, before.depth
		}
	}()
	body()
	return nil
}

// catch ends the unwinding if it is for a Lua error, and else carries it on.
func (s *State) catch() *Error {
	caught, ok := s.failure.(*Error) //nolint:errorlint // A stop that wraps an Error is still a stop.
	if !ok {
		panic(wasm.ErrUnwind)
	}
	s.failure = nil
	return caught
}

// takeFailure returns the reason for a panic, or for an error from WebAssembly.
func (s *State) takeFailure(cause any) error {
	err, _ := cause.(error)
	failure := s.failure
	s.failure = nil
	switch {
	case err == wasm.ErrUnwind: //nolint:errorlint // It is never wrapped.
		return failure
	case errors.Is(err, ErrMemory):
		return ErrMemory
	}
	s.broken = true
	return fmt.Errorf("internal error in a script: %v", cause)
}

// A caller is a frame that is waiting for a call to return.
type caller struct {
	fp    uint32 // 0 if there is none.
	chunk *chunk
	site  *codegen.Site // Nil for a Function.
	// replaced is set if the function that it called has since made a tail call.
	replaced bool
}

// callerOf follows the link of a frame.
func (s *State) callerOf(fp uint32) (c caller) {
	for {
		link := s.heap.Load(fp + core.FrameLink)
		site, high := uint32(link), uint32(link>>32)
		c.replaced = c.replaced || high&core.LinkTailCall != 0
		if site != 0 {
			c.fp = fp - site&core.MaxSiteTop*heap.Word
			c.chunk = s.chunkOf(s.heap.Load(c.fp + core.FrameFunction))
			c.site = &c.chunk.sites[site>>core.SiteTopBits]
			return c
		}
		fp = high &^ core.LinkFlags
		if high&core.LinkMoved == 0 && (fp == 0 || s.heap.Load(fp+core.FrameFunction) != Nil) {
			c.fp = fp
			return c
		}
	}
}

// Where returns the position of the function at the given level: 1 is the caller of the
// running Function. The line is 0 if that is not Lua code.
func (s *State) Where(level int) (chunk string, line int) {
	at := caller{fp: s.frame.fp}
	for ; level > 0 && at.fp != 0; level-- {
		s.Charge(callFuel)
		if at = s.callerOf(at.fp); at.replaced {
			level-- // The function that was replaced counts, but has no position.
		}
	}
	if level != 0 || at.site == nil {
		return "", 0
	}
	return at.chunk.name, at.site.Line
}

func (s *State) positionAt(level int) string {
	if chunk, line := s.Where(level); line > 0 {
		return fmt.Sprintf("%s:%d: ", chunk, line)
	}
	return ""
}

// calledOperand describes the function in the frame at fp as its caller wrote it.
func (s *State) calledOperand(fp uint32) codegen.Operand {
	if site := s.callerOf(fp).site; site != nil && site.IsCall {
		return site.Operands[0]
	}
	return codegen.Operand{}
}

// operand describes operand i of the operation in progress.
func (s *State) operand(i int) codegen.Operand {
	if site := s.callerOf(s.frame.fp).site; s.inOperation() && i < len(site.Operands) {
		return site.Operands[i]
	}
	return codegen.Operand{}
}
