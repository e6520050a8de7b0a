package mesh

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/socket"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/spare"
)

// A Line is a socket on which each frame is a name, a number, and what that name needs.
// One goroutine may Receive, and any may Write.
type Line struct {
	*socket.Socket
	decoder frame.Decoder

	writing sync.Mutex
	encoder frame.Encoder
}

// NewLine returns the Line of a socket.
func NewLine(sock *socket.Socket) *Line {
	return &Line{Socket: sock, decoder: frame.Decoder{Format: frame.Exact}, encoder: frame.Exact.NewEncoder()}
}

// Write sends the frames that write encodes as one message, and waits for that.
func (l *Line) Write(write func(out engine.Reply)) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	defer l.encoder.Reset()
	write(l.encoder)
	return l.Send(l.encoder.Bytes())
}

// Say sends a frame that has only its number.
func (l *Line) Say(name string, number int64) error {
	return l.Write(func(out engine.Reply) { frame.Begin(out, name, number, 0) })
}

// Refuse tells the peer why the socket is about to be closed.
func (l *Line) Refuse(reason error) {
	_ = l.Write(func(out engine.Reply) { frame.Refuse(out, 0, reason.Error()) })
}

// Handlers act on frames by their name. Each gets the frame's number, and the rest, whose bytes it may keep.
type Handlers map[string]func(number int64, f *frame.Frame) error

// Receive reads one message and hands out its frames. An "err" frame is returned as a Refusal.
func (l *Line) Receive(handlers Handlers) error {
	message, err := l.Read()
	if err != nil {
		return err
	}
	defer spare.Give(message) // A copy that fits costs less than a new buffer, which may be twice the size.
	return l.decoder.Each(bytes.Clone(message), func(f *frame.Frame) error {
		name, number := f.Text(), f.Int()
		switch handle := handlers[string(name)]; {
		case string(name) == "err":
			return Refusal(f.Text())
		case handle == nil:
			return fmt.Errorf("unexpected frame %s", engine.Quote(name))
		default:
			return errors.Join(handle(number, f), f.Err())
		}
	})
}

// Expect receives a frame that has only its name to tell.
func (l *Line) Expect(name string) error {
	return l.Receive(Handlers{name: func(int64, *frame.Frame) error { return nil }})
}
