//go:build linux

// Package limits sends real nodes input past each limit of docs/limits.md, under a cap on memory and time.
package limits

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
	_ "github.com/brinkcache/brink/runtime/host" // A change to the node must outdate cached results.
)

const (
	// memoryCap is the most that a node may ever have resident.
	memoryCap = 256 << 20
	// patience is for a busy machine. Without its limit, each input would take minutes, or far more memory.
	patience = 30 * time.Second

	token = "secret"
)

// program is the path of a build of cmd/brink.
type program string

func build(t *testing.T) program {
	path := filepath.Join(t.TempDir(), "brink")
	if output, err := exec.Command("go", "build", "-pgo=off", "-o", path, "../../cmd/brink").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return program(path)
}

// A node is a process, with a connection that has logged in.
type node struct {
	*conn
	process    *os.Process
	resp, http string
}

// start runs a node with the memory settings of a container as large as the cap.
// When the test ends, the node must have kept within the cap, and still answer.
func (p program) start(t *testing.T, flags ...string) *node {
	if !slices.Contains(flags, "--script-timeout") { // On a busy machine, the default could come before another limit.
		flags = append(flags, "--script-timeout", patience.String())
	}
	process := exec.Command(string(p), append([]string{
		"serve", "--token", token, "--port", "0", "--http-port", "0",
		"--maxmemory", "128mb", "--maxmemory-clients", "32mb", "--script-memory", "32mb",
	}, flags...)...)
	banner, err := process.StdoutPipe()
	must(t, err)
	must(t, process.Start())
	t.Cleanup(func() {
		_ = process.Process.Kill()
		_ = process.Wait()
	})
	lines := bufio.NewScanner(banner)
	n := &node{process: process.Process, resp: addressAfter(lines, "redis://"), http: addressAfter(lines, "ws://")}
	witness := n.login(t)

	done := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() { n.watchMemory(t, done) })
	t.Cleanup(func() {
		if got := witness.do("ping"); got != "+PONG" {
			t.Errorf("afterwards, the node answers PING with %s", got)
		}
		close(done)
		watching.Wait()
	})
	n.conn = n.login(t)
	return n
}

func addressAfter(banner *bufio.Scanner, scheme string) string {
	for banner.Scan() {
		if _, address, found := strings.Cut(banner.Text(), scheme); found {
			return strings.TrimSuffix(address, "/ws")
		}
	}
	return ""
}

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// watchMemory kills a node that passes the cap, before it takes the machine's memory.
func (n *node) watchMemory(t *testing.T, done <-chan struct{}) {
	for ended := false; !ended; {
		select {
		case <-done:
			ended = true
		case <-time.After(10 * time.Millisecond):
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.process.Pid))
		found := peakLine.FindSubmatch(status)
		if found == nil {
			t.Error("the node has ended")
			return
		}
		if peak, _ := strconv.Atoi(string(found[1])); peak<<10 > memoryCap {
			t.Errorf("the node reached %d MB", peak>>10)
			_ = n.process.Kill()
			return
		}
	}
}

type conn struct {
	net.Conn
	in *bufio.Reader
}

func (n *node) dial(t *testing.T) *conn {
	c, err := net.Dial("tcp", n.resp)
	must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return &conn{c, bufio.NewReader(c)}
}

func (n *node) login(t *testing.T) *conn {
	c := n.dial(t)
	if got := c.do("auth " + token); got != "+OK" {
		t.Fatal(got)
	}
	return c
}

// What next returns in place of a reply.
const (
	closed = "(the connection closes)"
	silent = "(no answer)"
)

func (c *conn) next() string {
	value, err := enginetest.ReadValue(c.in)
	switch {
	case os.IsTimeout(err):
		return silent
	case err != nil:
		return closed
	}
	return value.String()
}

// raw sends text, of which the node need not read all, and returns the first reply.
func (c *conn) raw(text string) string {
	_ = c.SetDeadline(time.Now().Add(patience))
	_, _ = c.Write([]byte(text))
	return c.next()
}

func (c *conn) call(args ...string) string { return c.raw(encode(args...)) }
func (c *conn) do(line string) string      { return c.call(strings.Fields(line)...) }

func encode(args ...string) string {
	var request resp.Writer
	request.Array(len(args))
	for _, arg := range args {
		request.BulkString(arg)
	}
	return string(request.Buffer)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
