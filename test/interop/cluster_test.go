//go:build interop

package interop_test

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/clustertest"
)

// startCluster returns a cluster, and the events that a client must follow. Each gives the key b another primary.
func startCluster(t *testing.T) (c *clustertest.Cluster, events []func()) {
	c = clustertest.Start(t, clustertest.Options{Groups: 2, Replicas: 1, Settings: host.Settings{"replication": "sync"}})
	const slotOfB = 3300
	return c, []func(){
		func() { c.MoveTo(topology.Slots{First: slotOfB, End: slotOfB + 1}, c.Nodes[1]); c.Settle() },
		func() { c.HandOver(c.Nodes[3]); c.Settle() },
		func() { c.Nodes[3].Stop(); c.Primary(slotOfB) },
	}
}

func TestCommandLineClientsInACluster(t *testing.T) {
	c, events := startCluster(t)
	address, port, _ := net.SplitHostPort(c.Nodes[0].Addr())
	cli := func(program, args, want string) {
		t.Helper()
		output, err := exec.CommandContext(t.Context(), program, strings.Fields("--no-auth-warning -a "+clustertest.Token+" "+args)...).CombinedOutput()
		if err != nil || !strings.Contains(string(output), want) || strings.Contains(string(output), "[ERR]") {
			t.Errorf("%s %s: want %q, got %v:\n%s", program, args, want, err, output)
		}
	}
	for i, event := range events {
		event()
		for _, program := range []string{"redis-cli", "valkey-cli"} {
			cli(program, "-c -h "+address+" -p "+port+" append b x", "")
			if c.Nodes[3].Node != nil {
				cli(program, "--cluster check "+c.Nodes[0].Addr(), "All 16384 slots covered")
			}
		}
		cli("redis-cli", "-c -h "+address+" -p "+port+" get b", strings.Repeat("xx", i+1)+"\n")
	}
}

func TestIORedisInACluster(t *testing.T) {
	c, events := startCluster(t)
	node := exec.CommandContext(t.Context(), "node", "cluster-counter.js", c.Nodes[0].Addr(), clustertest.Token)
	node.Stderr = os.Stderr
	input, _ := node.StdinPipe()
	output, _ := node.StdoutPipe()
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	lines, count := bufio.NewScanner(output), 0
	for _, event := range append([]func(){func() {}}, events...) {
		event()
		count++
		if fmt.Fprintln(input); !lines.Scan() || lines.Text() != fmt.Sprint(count, " ", count) {
			t.Fatalf("got %q, want %d of each key", lines.Text(), count)
		}
	}
	if err := errors.Join(input.Close(), node.Wait()); err != nil {
		t.Error(err)
	}
}
