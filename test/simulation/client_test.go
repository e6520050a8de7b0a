package simulation

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/guest"
)

// A client is a WebSocket at a node. It connects again when the node restarts.
type client struct {
	node    *node
	line    *line
	lastID  int
	waiting map[int]func(frame []any)
	// onConnect, if set, is called for each new socket.
	onConnect func()
	onPush    func(push []any)
}

func (c *client) connect() {
	if c.line != nil && !c.line.dead {
		return
	}
	c.line, c.waiting = &line{world: c.node.world}, map[int]func([]any){}
	var err error
	if c.line.guest, err = guest.NewClient(c.node.links.Guests(), c.line, guest.ClientOptions{Format: frame.JSON}); err != nil {
		c.node.world.t.Fatal(err)
	}
	if c.node.lines = append(c.node.lines, c.line); c.onConnect != nil {
		c.onConnect()
	}
}

// request sends a frame, and gives hear each frame that comes with its ID.
func (c *client) request(name string, hear func(frame []any), elements ...any) {
	c.lastID++
	c.waiting[c.lastID] = hear
	message, _ := json.Marshal(append([]any{name, c.lastID}, elements...))
	c.line.receive(message)
}

// call gives done the reply, or the code of an error that a broken link may cause.
func (c *client) call(done func(reply any, code string), args ...any) {
	c.request("call", func(frame []any) {
		if delete(c.waiting, int(frame[1].(float64))); frame[0] == "ok" {
			done(frame[2], "")
			return
		}
		code, _, _ := strings.Cut(frame[2].(string), " ")
		if code != "STALE" && code != "UNKNOWN" && code != "TRYAGAIN" {
			c.node.world.t.Fatalf("%v: %v", args, frame[2])
		}
		done(nil, code)
	}, args)
}

// now runs a command at an owner, which answers at once.
func (c *client) now(args ...any) (reply any) {
	c.call(func(got any, _ string) { reply = got }, args...)
	c.poll()
	return reply
}

func (c *client) idle() bool { return len(c.waiting) == 0 }

func (c *client) poll() {
	c.line.advance()
	box := c.line.guest.Outbox()
	for message, found := box.Take(); found; message, found = box.Take() {
		for text := range bytes.Lines(message.Frames) {
			var frame []any
			if err := json.Unmarshal(text, &frame); err != nil {
				c.node.world.t.Fatal(err)
			}
			switch id := int(frame[1].(float64)); {
			case frame[0] == "push":
				c.onPush(frame[2].([]any))
			case id > 0: // The others say why the socket ends.
				c.waiting[id](frame)
			}
		}
	}
}

func number(reply any) (n int64) {
	_, _ = fmt.Sscan(fmt.Sprint(reply), &n)
	return n
}
