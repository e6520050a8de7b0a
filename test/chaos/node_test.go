//go:build unix

package chaos_test

import (
	"sync/atomic"
	"testing"

	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/peer"
)

const token = "chaos-token"

func TestMain(m *testing.M) {
	peer.ServeIfLaunched()
	m.Run()
}

// A node is a store, or an edge, in a process of its own.
type node struct {
	t *testing.T
	// name is the address that it gives to clients. They look up where it really is, which changes at each start.
	name, url, dir string
	settings       host.Settings
	current        atomic.Pointer[peer.Process]
}

// now returns the node's process, which has no addresses while it is down.
func (n *node) now() *peer.Process {
	if p := n.current.Load(); p != nil {
		return p
	}
	return new(peer.Process)
}

func (n *node) start() {
	n.settings["token"] = token
	started, err := peer.Launch(n.t, n.settings)
	if err != nil {
		n.t.Fatalf("%s did not start: %v", n.name, err)
	}
	n.current.Store(started)
	n.t.Cleanup(func() { n.current.Store(nil) })
}

func (n *node) kill() {
	n.current.Swap(&peer.Process{ID: n.now().ID}).Kill() // Its ports are free for others now.
}
