package store_test

import (
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
	"github.com/brinkcache/brink/runtime/disk/disktest"
)

// increment sends INCR n as a resend, and compares the start of its reply.
func (n *node) increment(sequence uint64, mark engine.Mark, want string) {
	n.t.Helper()
	args := enginetest.Args(n.t, "incr n")
	ticket := &engine.Ticket{Session: "edge", Sequence: sequence, Mark: mark, Resend: true}
	var out resp.Writer
	n.client.Run(&engine.Call{Spec: n.engine.Commands().Lookup(args[0]), Args: args, Ticket: ticket}, &out)
	must(n.t, n.engine.Log().Await(n.t.Context(), n.client.Needs()))
	if got := enginetest.Decode(n.t, out.Buffer).String(); !strings.HasPrefix(got, want) {
		n.t.Errorf("write %d got %s, want %s", sequence, got, want)
	}
}

func TestReceiptsOutliveARestart(t *testing.T) {
	for mode, unsent := range map[string]string{"appendfsync always": "3", "appendfsync everysec": "-UNKNOWN"} {
		t.Run(mode, func(t *testing.T) {
			dir := disktest.New()
			n := open(t, dir, mode)
			mark := n.engine.Mark()
			n.increment(1, mark, "1")
			n.expect("save", "+OK")
			n.increment(2, mark, "2")

			dir = dir.Kill()
			must(t, open(t, dir, mode).close()) // A clean start does not hide the crash.
			for _, databases := range []string{"databases 3", "databases 1", "databases 5"} {
				n = open(t, dir, mode, databases)
				n.increment(1, mark, "1")
				n.increment(2, mark, "2")
				n.increment(3, mark, unsent)
				must(t, n.close())
			}
		})
	}
}
