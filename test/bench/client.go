//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/brinkcache/brink/engine/resp"
)

// A client is a connection for the loads that valkey-benchmark cannot make.
// Its first error sticks, and makes later calls do nothing.
type client struct {
	net.Conn
	reader *bufio.Reader
	out    resp.Writer
	owed   int
	err    error
	// onError, if set, gets the error replies, which then do not stick.
	onError func(text string)
}

// A subject is a fresh server and a client of it.
type subject struct {
	*server
	*client
}

// withServer runs a measurement on a fresh server.
func withServer(o options, name string, measure func(s subject) error) error {
	s, err := startServer(name, o.brink)
	if err != nil {
		return err
	}
	defer s.Stop()
	c, err := s.dial()
	if err != nil {
		return err
	}
	defer c.Close()
	if err = measure(subject{s, c}); err == nil {
		err = c.err
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (s *server) dial() (*client, error) {
	conn, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(s.port))
	if err != nil {
		return nil, err
	}
	c := &client{Conn: conn, reader: bufio.NewReaderSize(conn, 64<<10), err: conn.SetDeadline(time.Now().Add(loadTimeout))}
	if s.token != "" {
		c.do("auth " + s.token)
	}
	return c, c.err
}

// queue adds a command to the next round trip.
func (c *client) queue(args ...string) {
	c.out.Array(len(args))
	for _, arg := range args {
		c.out.BulkString(arg)
	}
	c.owed++
}

// flush makes a round trip, and returns its last reply: text, a number, an array's length, or -1 for a null.
func (c *client) flush() (reply string) {
	if c.err == nil {
		_, c.err = c.Write(c.out.Buffer)
	}
	for ; c.owed > 0; c.owed-- {
		reply = c.read(c.owed == 1)
	}
	c.out.Buffer = c.out.Buffer[:0]
	return reply
}

func (c *client) do(line string) string {
	c.queue(strings.Fields(line)...)
	return c.flush()
}

func (c *client) read(keep bool) string {
	if c.err != nil {
		return ""
	}
	var line []byte
	if line, c.err = c.reader.ReadSlice('\n'); c.err != nil {
		return ""
	}
	kind, text := line[0], string(line[1:len(line)-2])
	length, _ := strconv.Atoi(text)
	switch {
	case kind == '-' && c.onError != nil:
		c.onError(text)
	case kind == '-':
		c.err = fmt.Errorf("the server answered %s", text)
	case kind == '*':
		for range length {
			c.read(false)
		}
	case kind == '$' && length >= 0 && keep:
		bulk := make([]byte, length+2)
		_, c.err = io.ReadFull(c.reader, bulk)
		return string(bulk[:length])
	case kind == '$' && length >= 0:
		_, c.err = c.reader.Discard(length + 2)
	}
	return text
}

// info returns a figure of INFO.
func (c *client) info(name string) int { return figureIn(c.do("info"), name) }

func figureIn(text, name string) (figure int) {
	if found := regexp.MustCompile(`(?m)^` + name + `:\s*(\d+)`).FindStringSubmatch(text); found != nil {
		figure, _ = strconv.Atoi(found[1])
	}
	return figure
}

// status returns one of the kernel's figures about the server's memory, in bytes.
func (s subject) status(name string) int {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid))
	if s.err == nil {
		s.err = err
	}
	return figureIn(string(text), name) << 10
}

// settledSize returns the resident size once the server has had time to tidy up.
func (s subject) settledSize() int {
	time.Sleep(settling)
	return s.status("VmRSS")
}

const settling = time.Second
