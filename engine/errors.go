package engine

import (
	"errors"
	"fmt"
)

// An Error is an error reply. Its first word is a code, such as ERR.
type Error string

func (e Error) Error() string { return string(e) }

// Errors that many commands share.
const (
	ErrWrongType  Error = "WRONGTYPE Operation against a key holding the wrong kind of value"
	ErrSyntax     Error = "ERR syntax error"
	ErrNotInteger Error = "ERR value is not an integer or out of range"
	ErrNotFloat   Error = "ERR value is not a valid float"
	ErrNoSuchKey  Error = "ERR no such key"
	ErrOverflow   Error = "ERR increment or decrement would overflow"
	ErrBadSpace   Error = "ERR DB index is out of range"

	errShardFull Error = "OOM this key's shard holds as much as a shard can; spread the keys over more hash tags"
)

// Errorf formats an Error. The format starts with the code.
func Errorf(format string, args ...any) error { return Error(fmt.Sprintf(format, args...)) }

// ArityError says that a command got too many or too few arguments.
func ArityError(command string) error {
	return Errorf("ERR wrong number of arguments for '%s' command", command)
}

// maxQuoted bounds how much of a user's text an error repeats.
const maxQuoted = 128

// Quote returns the start of a user's text in single quotes, for an error message.
func Quote(text []byte) string { return "'" + string(text[:min(len(text), maxQuoted)]) + "'" }

// Message returns the text of the error reply for err.
func Message(err error) string {
	if reply, ok := errors.AsType[Error](err); ok {
		return string(reply)
	}
	return "ERR " + err.Error()
}
