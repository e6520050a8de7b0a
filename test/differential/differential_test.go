//go:build interop

// Package differential sends each family's random commands to Brink's engine
// and to a real server, and compares the replies.
package differential

import (
	"bufio"
	"flag"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
	"github.com/brinkcache/brink/test/peer"
)

var (
	seed     = flag.Uint64("seed", 1, "the first seed")
	commands = flag.Int("commands", 5000, "commands for each grammar and protocol")
)

func TestSameReplies(t *testing.T) {
	paths, _ := filepath.Glob("../../engine/family/*/testdata/*.grammar")
	if len(paths) == 0 {
		t.Fatal("no grammars")
	}
	for _, path := range paths {
		for protocol := range uint64(2) {
			t.Run(fmt.Sprintf("%s/resp%d", filepath.Base(path), 2+protocol), func(t *testing.T) {
				compare(t, enginetest.LoadGrammar(t, path, 2**seed+protocol), protocol == 1)
			})
		}
	}
}

func compare(t *testing.T, grammar *enginetest.Grammar, resp3 bool) {
	reference := dialPeer(t, grammar.Peer())
	if resp3 {
		reference.do(enginetest.Args(t, "hello 3"))
	}
	h := enginetest.New(t)
	for step := range *commands {
		sample := grammar.Next()
		h.Now = time.Now()
		out := resp.Writer{RESP3: resp3}
		var want enginetest.Value
		switch spec, err := h.Engine.Commands().Resolve(sample.Args); {
		case err != nil:
			out.Error(engine.Message(err))
			want = reference.do(sample.Args)
		case spec.Flags&engine.Blocking != 0: // In a MULTI it cannot wait.
			h.Client.RunAll([]engine.Call{{Spec: spec, Args: sample.Args}}, &out)
			want = reference.do(enginetest.Args(t, "multi"), sample.Args, enginetest.Args(t, "exec"))
		default:
			h.Client.Run(&engine.Call{Spec: spec, Args: sample.Args}, &out)
			want = reference.do(sample.Args)
		}
		got := enginetest.Decode(t, out.Buffer)
		if got, want := normal(got, sample.Mark), normal(want, sample.Mark); got != want {
			t.Fatalf("step %d: %.60q\n brink: %.600s\n%s: %.600s", step, sample.Args, got, grammar.Peer(), want)
		}
	}
}

// normal writes what a grammar's mark says must match.
func normal(v enginetest.Value, mark string) string {
	if mark == "" || v.Kind == '-' {
		return v.String()
	}
	if mark == "?" {
		return fmt.Sprintf("%c of %d", v.Kind, len(v.Items))
	}
	size := 1
	if mark == "~2" {
		size = 2
	}
	var groups []string
	for group := range slices.Chunk(v.Items, size) {
		groups = append(groups, fmt.Sprint(group))
	}
	slices.Sort(groups)
	return string(v.Kind) + v.Text + strings.Join(groups, " ")
}

type connection struct {
	t       *testing.T
	conn    net.Conn
	replies *bufio.Reader
}

func dialPeer(t *testing.T, name string) *connection {
	server, err := peer.Start(peer.Command(name)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	conn, err := net.Dial("tcp", server.Address())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return &connection{t, conn, bufio.NewReader(conn)}
}

// do sends the commands, and returns the last one's reply.
func (c *connection) do(commands ...[][]byte) (reply enginetest.Value) {
	for _, args := range commands {
		var request resp.Writer
		request.Command(args)
		_, err := c.conn.Write(request.Buffer)
		if err == nil {
			reply, err = enginetest.ReadValue(c.replies)
		}
		if err != nil {
			c.t.Fatalf("%.60q: %v", args, err)
		}
	}
	return reply
}
