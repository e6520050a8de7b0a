//go:build unix

package chaos_test

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"

	"github.com/brinkcache/brink/edge/mesh"
)

// A network carries all that nodes send to each other, and can hold up any one
// direction. As with TCP, what was held arrives late once the way is open again.
type network struct {
	mu      sync.Mutex
	changed *sync.Cond
	blocked map[[2]*node]bool // from, to
	nodes   []*node
	// linkers stands for all who open /ws, and do not say who they are: the edge, nodes that forward, and clients.
	linkers *node
	relays  sync.WaitGroup
}

func newNetwork() *network {
	w := &network{blocked: map[[2]*node]bool{}, linkers: new(node)}
	w.changed = sync.NewCond(&w.mu)
	return w
}

// block holds up what each of some nodes sends to each of some others.
func (w *network) block(from, to []*node) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, a := range from {
		for _, b := range to {
			w.blocked[[2]*node{a, b}] = true
		}
	}
}

func (w *network) heal() {
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.blocked)
	w.changed.Broadcast()
}

// attach returns the URL at which others reach a node.
func (w *network) attach(t *testing.T, n *node) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	w.mu.Lock()
	w.nodes = append(w.nodes, n)
	w.mu.Unlock()
	w.relays.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			w.relays.Go(func() { w.connect(conn, n) })
		}
	})
	return "ws://" + listener.Addr().String()
}

func (w *network) connect(caller net.Conn, to *node) {
	defer caller.Close()
	var head bytes.Buffer
	request, err := http.ReadRequest(bufio.NewReader(io.TeeReader(caller, &head)))
	if err != nil {
		return
	}
	var from *node // nil for the operator, and for REST
	if request.URL.Path == "/ws" {
		from = w.linkers
	}
	w.mu.Lock()
	nodes := w.nodes
	w.mu.Unlock()
	for _, n := range nodes {
		if n.now().ID == request.Header.Get(mesh.FromHeader) {
			from = n
		}
	}
	w.await(from, to)
	w.await(to, from)
	callee, err := net.Dial("tcp", to.now().HTTPAddr)
	if err != nil {
		return
	}
	w.relays.Go(func() { w.relay(callee, io.MultiReader(&head, caller), from, to) })
	w.relay(caller, callee, to, from)
}

func (w *network) await(from, to *node) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.blocked[[2]*node{from, to}] {
		w.changed.Wait()
	}
}

func (w *network) relay(out net.Conn, in io.Reader, from, to *node) {
	defer out.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, err := in.Read(buffer)
		if w.await(from, to); err != nil {
			return
		}
		if _, err := out.Write(buffer[:n]); err != nil {
			return
		}
	}
}
