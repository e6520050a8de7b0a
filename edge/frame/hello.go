package frame

import "github.com/brinkcache/brink/engine"

// Hello is the map in a "hello" frame, and in its answer.
type Hello struct {
	Token string
	// Edge says that the sender is a node that wants a link.
	Edge bool
	// Resumable asks for a session that outlives the socket.
	Resumable bool
	// Session names a resumable session.
	Session string
	// Received counts the session's messages that the sender has had. It is
	// negative to end the session instead.
	Received int64
}

// ReadHello reads the map. It skips the keys that it does not know.
func ReadHello(f *Frame) (h Hello) {
	for range f.Map() {
		switch string(f.Text()) {
		case "token":
			h.Token = string(f.Text())
		case "edge":
			h.Edge = f.Bool()
		case "resumable":
			h.Resumable = f.Bool()
		case "session":
			h.Session = string(f.Text())
		case "received":
			h.Received = f.Int()
		default:
			f.Play(engine.Discard)
		}
	}
	return h
}

// WriteLink writes the hello of an edge.
func (h Hello) WriteLink(out engine.Reply) { h.write(out, "edge") }

// WriteClient writes the hello of a client that wants a resumable session.
func (h Hello) WriteClient(out engine.Reply) { h.write(out, "resumable") }

func (h Hello) write(out engine.Reply, kind string) {
	out.Map(4)
	out.BulkString("token")
	out.BulkString(h.Token)
	out.BulkString(kind)
	out.Bool(true)
	h.writeSession(out)
}

// WriteAnswer writes a node's answer.
func (h Hello) WriteAnswer(out engine.Reply, version string) {
	out.Map(2 + 2*int(engine.OneIf(h.Session != "")))
	for _, text := range []string{"server", "brink", "version", version} {
		out.BulkString(text)
	}
	if h.Session != "" {
		h.writeSession(out)
	}
}

func (h Hello) writeSession(out engine.Reply) {
	out.BulkString("session")
	out.BulkString(h.Session)
	out.BulkString("received")
	out.Int(h.Received)
}
