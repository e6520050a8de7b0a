// Package nodetest starts nodes for tests, and talks to them over loopback.
package nodetest

import (
	"bufio"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/runtime/settings"
)

// patience only keeps a broken test from hanging.
const patience = 30 * time.Second

// Start returns a node on free ports that ends with the test. Each line is a setting's name and value.
func Start(t testing.TB, lines ...string) *host.Node {
	t.Helper()
	return StartLogging(t, nil, lines...)
}

// StartLogging is Start for a node that keeps a log.
func StartLogging(t testing.TB, log *slog.Logger, lines ...string) *host.Node {
	t.Helper()
	s := settings.Default()
	s.Port, s.HTTPPort = 0, 0
	for _, line := range lines {
		name, value, _ := strings.Cut(line, " ")
		if err := s.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	node, err := host.Start(s, log)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(node.Close)
	return node
}

// A Conn is a client that speaks RESP. In what it expects, a reply is spelt as
// enginetest.Value writes it, and "..." stands for any text.
type Conn struct {
	*net.TCPConn
	t      testing.TB
	reader *bufio.Reader
}

// Dial returns a connection that ends with the test.
func Dial(t testing.TB, node *host.Node) *Conn {
	t.Helper()
	conn, err := net.Dial("tcp", node.Addr())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return &Conn{TCPConn: conn.(*net.TCPConn), t: t, reader: bufio.NewReader(conn)}
}

// Raw writes bytes as they are.
func (c *Conn) Raw(text string) {
	c.t.Helper()
	if _, err := io.WriteString(c, text); err != nil {
		c.t.Fatal(err)
	}
}

// Encode returns commands, given as inline ones, as arrays.
func Encode(t testing.TB, lines ...string) string {
	var w resp.Writer
	for _, line := range lines {
		w.Command(enginetest.Args(t, line))
	}
	return string(w.Buffer)
}

// Send writes commands in one piece.
func (c *Conn) Send(lines ...string) {
	c.t.Helper()
	c.Raw(Encode(c.t, lines...))
}

// Next reads one value.
func (c *Conn) Next() enginetest.Value {
	c.t.Helper()
	value, err := enginetest.ReadValue(c.reader)
	if err != nil {
		c.t.Fatalf("reading a reply: %v", err)
	}
	return value
}

func matches(got, want string) bool {
	return regexp.MustCompile("^(?s)" + strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, ".*") + "$").MatchString(got)
}

// Receive fails the test unless the wanted values come next.
func (c *Conn) Receive(wanted ...string) {
	c.t.Helper()
	for _, want := range wanted {
		if got := c.Next().String(); !matches(got, want) {
			c.t.Fatalf("got %.2000s\nwant %s", got, want)
		}
	}
}

// Expect sends a command and receives its reply.
func (c *Conn) Expect(line, want string) {
	c.t.Helper()
	c.Send(line)
	c.Receive(want)
}

// Await repeats a command until it gets the wanted reply.
func (c *Conn) Await(line, want string) {
	c.t.Helper()
	for deadline := time.Now().Add(patience / 2); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if c.Send(line); matches(c.Next().String(), want) {
			return
		}
	}
	c.Expect(line, want)
}

// Rest returns what comes until the node closes the connection, which it must.
func (c *Conn) Rest() string {
	c.t.Helper()
	rest, err := io.ReadAll(c.reader)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatal("the connection stayed open")
	}
	return string(rest)
}

// ExpectClosed fails the test unless the node closes the connection with nothing more to say.
func (c *Conn) ExpectClosed() {
	c.t.Helper()
	if rest := c.Rest(); rest != "" {
		c.t.Fatalf("got %.200q before the end of the connection", rest)
	}
}
