//go:build interop

// Package javascript_test runs the JavaScript client's tests against real nodes.
package javascript_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/brinkcache/brink/runtime/access"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/clustertest"
	"github.com/brinkcache/brink/test/proxy"
)

const token = "the token of every node"

func TestClient(t *testing.T) {
	files, err := filepath.Glob("*.test.js")
	if len(files) == 0 {
		t.Fatal("no JavaScript tests: ", err)
	}
	for _, file := range files {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			run(t, ".", []string{"STAGE_URL=" + startStage(t)}, "node", "--test", "--test-timeout=120000", file)
		})
	}
}

func TestClientAtANodeOfACluster(t *testing.T) {
	node := clustertest.Start(t, clustertest.Options{Groups: 2}).Nodes[0]
	run(t, ".", []string{"BRINK_URL=" + node.WebSocketURL(), "BRINK_TOKEN=" + node.Token()}, "node", "--test", "--test-timeout=60000", "cluster/slots.test.js")
}

func run(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", command, err, output)
	}
	return string(output)
}

// A stage starts nodes, and breaks the ways to them, as stage.js asks.
type stage struct {
	mu    sync.Mutex
	nodes []*staged
}

type staged struct {
	node     *host.Node
	link     *proxy.Proxy
	settings host.Settings
}

type order struct {
	Action, Rules string
	Node, Seconds int
	Settings      host.Settings
}

func startStage(t *testing.T) string {
	s := &stage{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var o order
		var answer any
		err := json.NewDecoder(r.Body).Decode(&o)
		if err == nil {
			answer, err = s.obey(o)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_ = json.NewEncoder(w).Encode(answer)
	}))
	t.Cleanup(func() {
		server.Close()
		for _, n := range s.nodes {
			n.link.Close()
			n.node.Close()
		}
	})
	return server.URL
}

func (s *stage) obey(o order) (answer any, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch o.Action {
	case "start":
		return s.start(o.Settings)
	case "mint":
		return access.Mint(token, access.Grant{Rules: o.Rules, Lifetime: time.Duration(o.Seconds) * time.Second}, time.Now())
	case "cut":
		s.nodes[o.Node].link.Cut()
	case "blackHole":
		s.nodes[o.Node].link.BlackHole()
	case "loseReplies":
		s.nodes[o.Node].link.LoseReplies()
	case "mend":
		s.nodes[o.Node].link.Mend()
	case "replace":
		n := s.nodes[o.Node]
		n.node.Close()
		if n.node, err = host.Embed(n.settings, nil); err == nil {
			n.link.Retarget(n.node.HTTPAddr())
		}
	default:
		err = errors.New("no such action")
	}
	return nil, err
}

func (s *stage) start(settings host.Settings) (answer any, err error) {
	n := &staged{settings: settings}
	settings["token"], settings["http-port"] = token, "0"
	if n.node, err = host.Embed(settings, nil); err != nil {
		return nil, err
	}
	if n.link, err = proxy.Start(n.node.HTTPAddr(), 0); err != nil {
		return nil, err
	}
	s.nodes = append(s.nodes, n)
	return map[string]any{"node": len(s.nodes) - 1, "token": token, "direct": n.node.WebSocketURL(), "url": "ws://" + n.link.Addr()}, nil
}
