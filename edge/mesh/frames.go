package mesh

import (
	"errors"
	"fmt"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/socket"
	"github.com/brinkcache/brink/engine"
)

// Handlers act on frames by their name. Each gets the number that follows the name, and the rest.
type Handlers map[string]func(number int64, f *frame.Frame) error

// Receive reads one message and hands out its frames. An "err" frame is returned as a Refusal.
// The handlers may keep the frames' bytes.
func Receive(sock *socket.Socket, handlers Handlers) error {
	message, err := sock.Read()
	if err != nil {
		return err
	}
	return (&frame.Decoder{Format: frame.Exact}).Each(message, func(f *frame.Frame) error {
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

// Refuse tells the peer why the socket is about to be closed.
func Refuse(sock *socket.Socket, reason error) {
	_ = sock.Write(func(out engine.Reply) { frame.Refuse(out, 0, reason.Error()) })
}
