package cluster_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brinkcache/brink/edge/cluster"
	"github.com/brinkcache/brink/edge/cluster/operate"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/clustertest"
)

// An interrupter stands between an operator and the nodes. It ends a command once a node has acted on a change
// that the command had not asked for before, and the answer is on its way. So runs of one command stop at each of its steps in turn.
type interrupter struct {
	*operate.Operator
	t *testing.T
	c *clustertest.Cluster

	mu        sync.Mutex
	seen      map[string]bool
	interrupt context.CancelFunc
}

func newInterrupter(t *testing.T, c *clustertest.Cluster, entries ...*clustertest.Node) *interrupter {
	in := &interrupter{Operator: &operate.Operator{Client: c.Client, Progress: func(line string) { t.Log(line) }}, t: t, c: c}
	for _, n := range entries {
		in.URLs = append(in.URLs, in.front(n))
	}
	return in
}

// front returns another URL of a node.
func (in *interrupter) front(n *clustertest.Node) string {
	pass := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: n.Proxy.Addr()})
	pass.Transport = &http.Transport{DisableKeepAlives: true}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		method := strings.TrimPrefix(r.URL.Path, mesh.Prefix)
		changes := method == "enlist" || method == "found" || method == "propose" && string(body) != "{}" || bytes.Contains(body, []byte(`"handover"`))
		in.mu.Lock()
		step, interrupt := fmt.Sprint(n.URL, method, string(body)), in.interrupt
		if changes = changes && !in.seen[step]; changes {
			in.seen[step] = true
		}
		in.mu.Unlock()
		if changes {
			defer interrupt()
			w = httptest.NewRecorder()
		}
		pass.ServeHTTP(w, r)
	}))
	in.t.Cleanup(web.Close)
	return strings.Replace(web.URL, "http", "ws", 1)
}

// finish runs a command until it succeeds, which must take at least so many interruptions.
// A stall of the machine may fail a run by itself, as by cancelling a move, but not for good.
func (in *interrupter) finish(steps int, command func(context.Context) error) {
	in.t.Helper()
	seen, patience := map[string]bool{}, in.c.Context()
	for runs := 0; ; runs++ {
		ctx, cancel := context.WithCancel(patience)
		in.mu.Lock()
		in.seen, in.interrupt = seen, cancel
		in.mu.Unlock()
		err := command(ctx)
		interrupted := ctx.Err() != nil
		switch cancel(); {
		case err == nil && runs < steps:
			in.t.Fatalf("the command was interrupted %d times, want %d", runs, steps)
		case err == nil:
			return
		case patience.Err() != nil:
			in.t.Fatal(err)
		case !interrupted:
			in.t.Log(err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func TestInterruptedCommandsFinishWhenRunAgain(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, clustertest.Options{Groups: 2, Store: true})
	in := newInterrupter(t, c, c.Nodes...)
	in.finish(3, func(ctx context.Context) error { _, err := in.Create(ctx, 0); return err })
	keys := []any{"a", "b", "c", "d", "e", "f", "g", "h"}
	for _, key := range keys {
		must(t, c.Nodes[0].Do(t.Context(), "SET", key, "v").Err())
	}
	third, fourth := c.NewNode(), c.NewNode()
	thirdURL, fourthURL := in.front(third), in.front(fourth)
	expectShares := func(want string) {
		t.Helper()
		m, shares := c.Map(), []string{}
		for _, g := range m.Groups {
			count := 0
			for _, slots := range m.SlotsOf(g.ID) {
				count += slots.Len()
			}
			primary := slices.IndexFunc(c.Nodes, func(n *clustertest.Node) bool { return n.URL == m.Node(g.Primary().ID).URL })
			shares = append(shares, fmt.Sprintf("node %d of %d has %dk", primary, len(m.NodesOf(&g)), count/1000))
		}
		if got := strings.Join(shares, ", "); !fits(got, want) || len(m.Moves) > 0 {
			t.Fatalf("%s, with the moves %v; want %s", got, m.Moves, want)
		}
	}

	in.finish(2, func(ctx context.Context) error { return in.Add(ctx, thirdURL, "") })
	in.finish(4, func(ctx context.Context) error {
		steps, err := in.PlanRebalance(ctx, operate.BySlots)
		if err != nil {
			return err
		}
		return in.Take(ctx, steps)
	})
	expectShares("node 0 of 1 has 5k, node 1 of 1 has 5k, node 2 of 1 has 5k")
	in.finish(2, func(ctx context.Context) error { return in.Add(ctx, fourthURL, third.URL) })
	in.finish(1, func(ctx context.Context) error { return in.FailOver(ctx, fourth.URL) })
	expectShares("*node 3 of 2 has 5k")
	c.Settle()
	in.finish(2, func(ctx context.Context) error { return in.Remove(ctx, fourth.URL) })
	fourth.Stop()
	in.finish(4, func(ctx context.Context) error { return in.Remove(ctx, third.URL) })
	third.Stop()
	expectShares("node 0 of 1 has 8k, node 1 of 1 has 8k")
	if got, err := c.Nodes[0].Do(t.Context(), append([]any{"EXISTS"}, keys...)...).Int(); int(got) != len(keys) {
		t.Errorf("%d keys are left, of %d: %v", got, len(keys), err)
	}
}

// Its first try got as far as starting Raft at one node, and the second names another first.
func TestCreateFoundsOnlyOneRaft(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, clustertest.Options{Groups: 2})
	begun, at := c.Nodes[1].Cluster(), mesh.Peer{URL: c.Nodes[1].URL}
	_, err := cluster.Enlist.Call(c.Context(), c.Client, at, "c")
	must(t, err)
	if _, err = cluster.Found.Call(c.Context(), c.Client, at, &topology.Map{Cluster: "c", Nodes: []topology.Node{{ID: begun.ID()}}}); err == nil {
		t.Fatal("a map without groups was accepted")
	}
	_, err = c.Create(c.Context(), 0)
	must(t, err)
	if got := begun.Status().Voters; got[0] != begun.ID() {
		t.Errorf("the voters are %v, of another Raft than that of %s", got, begun.ID())
	}
}

// A script runs create at each start. This time one node has lost its directories, and the others have yet to elect a leader.
func TestCreateLeavesARestartingClusterAlone(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 2, Store: true})
	c.Nodes[1].Stop()
	c.Nodes[0].Dir = t.TempDir()
	c.Nodes[0].Restart()
	c.Nodes[1].Restart()
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	if _, err := c.Create(ctx, 0); err == nil || c.Nodes[0].Cluster().Status().Cluster != "" {
		t.Errorf("the empty node was taken for a founder: %v", err)
	}
}

func TestRemovedNodeCanBeStoppedAtOnce(t *testing.T) {
	t.Parallel()
	for gone := range 2 { // The first leads Raft.
		c := clustertest.Start(t, clustertest.Options{Groups: 1, Replicas: 1})
		must(t, c.Remove(c.Context(), c.Nodes[gone].URL))
		c.Nodes[gone].Stop()
		c.Settle()
	}
}

func TestRemovedNodeStillLeadsToThePresentMap(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 1, Replicas: 2})
	must(t, c.Remove(c.Context(), c.Nodes[2].URL))
	c.URLs = c.URLs[:2]
	must(t, c.Add(c.Context(), c.NewNode().URL, ""))
	through := &operate.Operator{Client: c.Client, URLs: []string{c.Nodes[2].URL}}
	eventually(t, func() error {
		s, err := through.Survey(t.Context())
		if err == nil && len(s.Map.Groups) != 2 {
			err = fmt.Errorf("its map has %d groups", len(s.Map.Groups))
		}
		return err
	})
}

func TestHandoversToOneReplicaAllSucceed(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 1, Replicas: 1})
	c.HandOver(c.Nodes[1])
	_, err := c.Nodes[0].Cluster().HandOver(c.Context(), c.Nodes[1].Cluster().ID())
	must(t, err)
}

func TestRestartedReplicaOfAnAsynchronousStoreWaitsForItsPrimary(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 1, Replicas: 1, Store: true, Settings: host.Settings{"replication": "async"}})
	for range 3 { // They keep a majority.
		must(t, c.Add(c.Context(), c.NewNode().URL, ""))
	}
	c.URLs = []string{c.Nodes[2].URL}
	primary, replica := c.Nodes[0], c.Nodes[1]
	eventually(t, func() error { // Unless the primary is stopped before it has dropped the replica, try again.
		if primary.Node == nil {
			primary.Restart()
		}
		if c.Settle(); c.Primary(0) != primary {
			primary, replica = replica, primary
		}
		replica.Stop()
		primary.Stop()
		replica.Restart()
		if len(c.Map().Groups[0].InSync) < 2 {
			return fmt.Errorf("the replica is out of the set")
		}
		return nil
	})
	dial(t, c.Nodes[2].Node).await("GET k", "-CLUSTERDOWN The slot's primary is down*")
	if err := c.Remove(c.Context(), replica.URL); !strings.Contains(fmt.Sprint(err), "last copy") {
		t.Fatalf("removing the replica: %v", err)
	}
	in := newInterrupter(t, c, c.Nodes[2])
	in.finish(1, func(ctx context.Context) error { return in.Salvage(ctx, replica.URL) })
	dial(t, replica.Node).await("SET k v", "OK")
}
