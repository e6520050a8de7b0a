//go:build interop

package edgefunction

import (
	"os"
	"os/exec"
	"testing"

	"github.com/brinkcache/brink/test/peer"
)

func TestFunctionAtAnEdge(t *testing.T) {
	edge := peer.Embed(t, peer.Embed(t, nil))
	node := exec.CommandContext(t.Context(), "node", "--test", "--test-timeout=60000", "function.test.js")
	node.Env = append(os.Environ(), "BRINK_URL=http://"+edge.HTTPAddr(), "BRINK_TOKEN="+edge.Token())
	if output, err := node.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
