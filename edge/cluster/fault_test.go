package cluster_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brinkcache/brink/edge/cluster"
	"github.com/brinkcache/brink/edge/cluster/operate"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/edge/replica"
	"github.com/brinkcache/brink/engine"
)

// A bareNode has no store, so a test says when its disk hangs.
type bareNode struct {
	*cluster.Node
	url   string
	hangs atomic.Bool
	// onAdopt is called before the node takes a map that another has hurried to it.
	onAdopt atomic.Pointer[func()]
}

func (n *bareNode) fault() error {
	if n.hangs.Load() {
		return errors.New("the disk hangs")
	}
	return nil
}

func newClient(id string) *mesh.Client { return mesh.NewClient(id, func() string { return "" }, nil) }

func startBare(t *testing.T) *bareNode {
	self, log := topology.Member{ID: topology.NewID(), Boot: "boot"}, slog.New(slog.NewTextHandler(t.Output(), nil))
	e, server, client := engine.New(engine.Config{Clock: time.Now, Spaces: 1}), mesh.NewServer(self.ID, func(string) bool { return true }), newClient(self.ID)
	n := new(bareNode)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hook := n.onAdopt.Load(); hook != nil && r.URL.Path == mesh.Prefix+"adopt" {
			(*hook)()
		}
		server.ServeHTTP(w, r)
	}))
	n.url = strings.Replace(web.URL, "http", "ws", 1)
	replicas := replica.New(replica.Config{
		Engine: e, Server: server, Log: log, Synchronous: true, Fault: n.fault, BacklogBytes: func() int { return 1 << 20 },
		Self: func() (topology.Member, string, error) { return self, "", nil }, OnChange: func() { n.Wake() }, OnClear: func() { n.Unmirror() },
	})
	n.Node = cluster.New(cluster.Config{
		Engine: e, Replicas: replicas, Client: client, Server: server, Log: log, Dir: t.TempDir(), Synchronous: true, Fault: n.fault,
		Self:     topology.Status{Member: self, URL: n.url, Store: true, Durable: true},
		OnEnlist: func(string) error { return nil }, Refusal: func(int) engine.Error { return "" }, OnTakeOver: func([]topology.Slots, bool) {}, Reroute: func() {},
	})
	operate.Serve(server, client, nil)
	t.Cleanup(func() {
		server.Close()
		n.Close()
		replicas.Close()
		web.Close()
		e.Close()
	})
	if err := n.Start(); err != nil {
		t.Fatal(err)
	}
	return n
}

// startGroup returns a primary and its replica.
func startGroup(t *testing.T) (ctx context.Context, o *operate.Operator, nodes []*bareNode) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	nodes = []*bareNode{startBare(t), startBare(t)}
	o = &operate.Operator{Client: newClient(""), URLs: []string{nodes[0].url, nodes[1].url}}
	m, err := o.Create(ctx, 1)
	if err != nil {
		t.Fatal(err)
	}
	if m.Groups[0].Primary().ID != nodes[0].ID() {
		slices.Reverse(nodes)
	}
	return ctx, o, nodes
}

func TestPrimaryWhoseDiskHangsIsReplacedAndComesBackAsAReplica(t *testing.T) {
	ctx, o, nodes := startGroup(t)
	for nodes[0].hangs.Store(true); !nodes[1].Status().Serving; time.Sleep(5 * time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatal("the replica did not take over")
		}
		// A stall of the machine may have cost the replica its place before the hang.
		nodes[0].hangs.Store(nodes[0].Map().Groups[0].Member(nodes[1].ID()) != nil)
	}
	if nodes[0].Vouch() {
		t.Error("the old primary still serves")
	}
	nodes[0].hangs.Store(false)
	if _, err := o.AwaitHealth(ctx); err != nil {
		t.Fatal(err)
	}
}

// The heir would send a client straight back, and a few redirects are all that one takes.
func TestNoClientIsSentToAnHeirThatHasYetToHear(t *testing.T) {
	ctx, _, nodes := startGroup(t)
	const told = 500 * time.Millisecond // A primary waits no longer for its heir to hear.
	began := time.Now()
	nodes[1].onAdopt.Store(new(func() {
		for nodes[0].Map().Groups[0].Primary().ID == nodes[0].ID() && time.Since(began) < told {
			time.Sleep(time.Millisecond)
		}
		if err := nodes[0].Direct(0); err != nil && time.Since(began) < told {
			t.Errorf("a command got %v", err)
		}
	}))
	for _, err := nodes[0].HandOver(ctx, nodes[1].ID()); err != nil; _, err = nodes[0].HandOver(ctx, nodes[1].ID()) {
		if time.Sleep(10 * time.Millisecond); ctx.Err() != nil {
			t.Fatal(err)
		}
	}
	if nodes[0].Direct(0) == nil {
		t.Error("commands still wait at the old primary")
	}
}
