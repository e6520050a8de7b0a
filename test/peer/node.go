package peer

import (
	"testing"

	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/runtime/settings"
)

// StartNode runs Brink in this process, with default settings on free ports,
// until the test ends. It returns the address for Redis clients.
func StartNode(t testing.TB) string {
	s := settings.Default()
	s.Port, s.HTTPPort = 0, 0
	node, err := host.Start(s, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(node.Close)
	return node.Addr()
}
