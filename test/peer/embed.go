package peer

import (
	"testing"

	"github.com/brinkcache/brink/runtime/host"
)

// Embed runs a node in this process until the test ends, with only its HTTP
// port open. Unless upstream is nil, it is an edge of that node.
func Embed(t testing.TB, upstream *host.Node) *host.Node {
	named := host.Settings{"http-port": "0"}
	if upstream != nil {
		named["upstream"], named["token"] = upstream.WebSocketURL(), upstream.Token()
	}
	node, err := host.Embed(named, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(node.Close)
	return node
}
