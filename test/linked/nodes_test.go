// Package linked tests whole nodes, joined by real sockets through a proxy that can break them.
package linked

import (
	"bufio"
	"flag"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/runtime/settings"
	"github.com/brinkcache/brink/test/peer"
	"github.com/brinkcache/brink/test/proxy"
)

func TestMain(m *testing.M) {
	peer.ServeIfLaunched()
	_ = flag.Set("test.parallel", "12") // The tests mostly wait for leases to run out.
	goleak.VerifyTestMain(m)
}

const (
	token = "test-token"
	// patience ends a test that would otherwise hang. Nothing should come near it.
	patience = 30 * time.Second
	// patient is a lease that no stall of the machine can outlast. Only a test that waits for one to end sets a shorter, such as brief.
	patient, brief = "max-staleness 1h", "max-staleness 2s"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

type node struct {
	*host.Node          // nil if it is another process
	t                   *testing.T
	addr, httpAddr, url string
	// link is between an edge and its upstream.
	link *proxy.Proxy
}

func (n *node) Addr() string         { return n.addr }
func (n *node) HTTPAddr() string     { return n.httpAddr }
func (n *node) WebSocketURL() string { return n.url }

// startHost starts a node with settings that are written "name value".
func startHost(lines []string) (*host.Node, error) {
	s := settings.Default()
	for _, line := range append([]string{"port 0", "http-port 0", "token " + token, patient}, lines...) {
		name, value, _ := strings.Cut(line, " ")
		if err := s.Set(name, value); err != nil {
			return nil, err
		}
	}
	return host.Start(s, nil)
}

func adopt(t *testing.T, started *host.Node) *node {
	return &node{Node: started, t: t, addr: started.Addr(), httpAddr: started.HTTPAddr(), url: started.WebSocketURL()}
}

func startOwner(t *testing.T, lines ...string) *node {
	t.Helper()
	n := adopt(t, must(startHost(lines))(t))
	t.Cleanup(n.Close)
	return n
}

// startEdge starts an edge of n, and waits for its link and lease.
func (n *node) startEdge(lines ...string) *node {
	n.t.Helper()
	link := must(proxy.Start(n.HTTPAddr(), 0))(n.t)
	n.t.Cleanup(link.Close)
	edge := startOwner(n.t, append([]string{"upstream ws://" + link.Addr()}, lines...)...)
	edge.link = link
	edge.awaitLink()
	return edge
}

func (n *node) awaitLink() {
	n.t.Helper()
	c := n.connect()
	defer c.conn.Close()
	eventually(n.t, "the link is up", func() bool { return !strings.HasPrefix(c.do("dbsize"), "-") })
}

func startPair(t *testing.T, edgeSettings ...string) (owner, edge *node) {
	t.Parallel()
	owner = startOwner(t)
	return owner, owner.startEdge(edgeSettings...)
}

// startBriefPair is for WAITEDGES, which also waits out an owner's first lease.
func startBriefPair(t *testing.T) (owner, edge *node) {
	t.Parallel()
	owner = startOwner(t, brief)
	return owner, owner.startEdge(brief)
}

// figure returns a number from INFO, or zero if it is not there.
func (n *node) figure(name string) int {
	n.t.Helper()
	c := n.connect()
	defer c.conn.Close()
	c.send("info all")
	match := regexp.MustCompile(`(?m)^` + name + `:(?:calls=)?(\d+)`).FindStringSubmatch(c.value().Text)
	if match == nil {
		return 0
	}
	return must(strconv.Atoi(match[1]))(n.t)
}

func (n *node) expectFigure(name string, want int) {
	n.t.Helper()
	if got := n.figure(name); got != want {
		n.t.Errorf("%s is %d, want %d", name, got, want)
	}
}

func (n *node) awaitFigure(name string, want int) {
	n.t.Helper()
	eventually(n.t, name+" is "+strconv.Itoa(want), func() bool { return n.figure(name) == want })
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// A client speaks RESP, and shows replies as enginetest.Value does.
type client struct {
	t      *testing.T
	conn   net.Conn
	reader *bufio.Reader
}

func (n *node) connectStranger() *client {
	n.t.Helper()
	conn := must(net.Dial("tcp", n.Addr()))(n.t)
	n.t.Cleanup(func() { _ = conn.Close() })
	return &client{n.t, conn, bufio.NewReader(conn)}
}

// connect returns a client that has logged in and run some commands.
func (n *node) connect(lines ...string) *client {
	n.t.Helper()
	c := n.connectStranger()
	for _, line := range append([]string{"auth " + token}, lines...) {
		if reply := c.do(line); strings.HasPrefix(reply, "-") {
			n.t.Fatalf("%.80s: %s", line, reply)
		}
	}
	return c
}

// send writes commands as one pipeline.
func (c *client) send(lines ...string) {
	c.t.Helper()
	var out resp.Writer
	for _, line := range lines {
		out.Command(enginetest.Args(c.t, line))
	}
	must(c.conn.Write(out.Buffer))(c.t)
}

func (c *client) value() enginetest.Value {
	c.t.Helper()
	_ = c.conn.SetReadDeadline(time.Now().Add(patience))
	return must(enginetest.ReadValue(c.reader))(c.t)
}

func (c *client) read() string {
	c.t.Helper()
	return c.value().String()
}

func (c *client) do(line string) string {
	c.t.Helper()
	c.send(line)
	return c.read()
}

// matches takes a want that ends in ... as a prefix.
func matches(got, want string) bool {
	prefix, open := strings.CutSuffix(want, "...")
	return got == want || open && strings.HasPrefix(got, prefix)
}

func (c *client) expectNext(wants ...string) {
	c.t.Helper()
	for _, want := range wants {
		if got := c.read(); !matches(got, want) {
			c.t.Fatalf("got %.200s\nwant %.200s", got, want)
		}
	}
}

func (c *client) expect(line, want string) {
	c.t.Helper()
	c.send(line)
	c.expectNext(want)
}

// expectEach sends a pipeline of count commands, numbered from first.
func (c *client) expectEach(first, count int, format, want string) {
	c.t.Helper()
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprintf(format, first+i)
	}
	c.send(lines...)
	c.expectNext(slices.Repeat([]string{want}, count)...)
}

func (c *client) await(line, want string) {
	c.t.Helper()
	eventually(c.t, line+" replies "+want, func() bool { return matches(c.do(line), want) })
}

func (c *client) expectClosed() {
	c.t.Helper()
	_ = c.conn.SetReadDeadline(time.Now().Add(patience))
	if v, err := enginetest.ReadValue(c.reader); err == nil || strings.Contains(err.Error(), "timeout") {
		c.t.Fatalf("the connection is open: %v, %v", v, err)
	}
}
