//go:build interop

package differential

import (
	"bufio"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
)

// A subject is one of the two servers under comparison.
type subject struct {
	client, listener *connection

	inMulti bool
	queued  []enginetest.Sample
	unalike bool // a command since the last events is one of invalidateUnalike
}

// Brink invalidates a key whenever it changes. Valkey does not after some of
// these commands, and PFCOUNT changes a key only there.
var invalidateUnalike = strings.Fields("bitfield hsetex pfcount swapdb xack xackdel xadd xautoclaim xcfgset xclaim xdelex xgroup xnack xreadgroup xsetid")

func newSubject(t *testing.T, address string, resp3 bool) *subject {
	s := &subject{client: dial(t, address), listener: dial(t, address)}
	if resp3 {
		s.client.do("hello 3")
	}
	if reply := s.listener.do("config set notify-keyspace-events EAn"); reply.Kind == '-' {
		t.Fatal(reply)
	}
	s.listener.do("client tracking on bcast redirect " + s.listener.do("client id").Text)
	s.listener.do("subscribe __redis__:invalidate")
	s.listener.do("psubscribe __keyevent*")
	return s
}

// try runs a command, and describes all of its outcome that must match.
func (s *subject) try(sample enginetest.Sample, blocks bool) string {
	if blocks && !s.inMulti { // In a MULTI it cannot wait.
		s.run(s.client.sample("multi"))
		return s.run(sample) + s.run(s.client.sample("exec")) + s.events()
	}
	return s.run(sample) + s.events()
}

func (s *subject) run(sample enginetest.Sample) string {
	reply, name := s.client.send(sample.Args), string(sample.Args[0])
	s.unalike = s.unalike || slices.Contains(invalidateUnalike, name)
	switch {
	case name == "multi":
		s.inMulti = true
	case name == "exec" || name == "discard":
		queued := s.queued
		if s.inMulti, s.queued = false, nil; len(queued) > 0 && len(reply.Items) == len(queued) {
			var text string
			for i, item := range reply.Items {
				text += fmt.Sprintf("\n%.40s: %s", queued[i].Args, normal(item, queued[i].Mark))
			}
			return text
		}
	case s.inMulti && reply.Kind == '+':
		s.queued = append(s.queued, sample)
	}
	return normal(reply, sample.Mark)
}

// events returns the keyspace events and the invalidations since the last call.
func (s *subject) events() (text string) {
	var invalidated []string
	for message := s.listener.do("ping").Items; message[0].Text != "pong"; message = s.listener.receive().Items {
		if message[0].Text == "pmessage" {
			text += fmt.Sprintf(", %s %s", message[2].Text[len("__keyevent"):], message[3].Text)
			continue
		}
		for _, key := range message[2].Items {
			invalidated = append(invalidated, key.Text)
		}
	}
	if s.unalike {
		s.unalike = s.inMulti
		return text
	}
	slices.Sort(invalidated)
	return fmt.Sprintf("%s, invalidated %q", text, slices.Compact(invalidated))
}

type connection struct {
	t       *testing.T
	conn    net.Conn
	replies *bufio.Reader
}

func dial(t *testing.T, address string) *connection {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return &connection{t, conn, bufio.NewReader(conn)}
}

func (c *connection) sample(line string) enginetest.Sample {
	return enginetest.Sample{Args: enginetest.Args(c.t, line)}
}

func (c *connection) do(line string) enginetest.Value { return c.send(c.sample(line).Args) }

func (c *connection) send(args [][]byte) enginetest.Value {
	var request resp.Writer
	request.Command(args)
	if _, err := c.conn.Write(request.Buffer); err != nil {
		c.t.Fatalf("%.60q: %v", args, err)
	}
	return c.receive()
}

func (c *connection) receive() enginetest.Value {
	reply, err := enginetest.ReadValue(c.replies)
	if err != nil {
		c.t.Fatal(err)
	}
	return reply
}
