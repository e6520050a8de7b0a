package cluster_test

import (
	"archive/zip"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinkcache/brink/edge/cluster"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/clustertest"
	"github.com/brinkcache/brink/test/proxy"
)

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// A node is started once without its volume, and then with it again.
func TestLastCopyReturnsAfterAStartWithoutIt(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 3, Store: true})
	last, volume := c.Nodes[0], c.Nodes[0].Dir
	dial(t, last.Node).expect("SET b acknowledged", "OK")
	last.Dir = t.TempDir()
	last.Restart()
	dial(t, last.Node).await("GET b", "-CLUSTERDOWN The slot's primary has restarted*")
	last.Dir = volume
	last.Restart()
	dial(t, last.Node).await("GET b", "acknowledged")
	c.Settle()
}

// A slow Raft makes a node propose the founding twice.
func TestFoundingTwiceIsNoError(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 2})
	_, err := cluster.Found.Call(c.Context(), c.Client, mesh.Peer{URL: c.Nodes[1].URL}, c.Map())
	must(t, err)
}

func TestStoreDoesNotRestartAsACache(t *testing.T) {
	t.Parallel()
	n := clustertest.Start(t, clustertest.Options{Groups: 1, Store: true}).Nodes[0]
	n.Stop()
	named := host.Settings{"port": "0", "http-port": "0", "token": clustertest.Token, "cluster": "yes", "cluster-dir": filepath.Join(n.Dir, "cluster")}
	cache, err := host.Embed(named, slog.New(slog.DiscardHandler))
	if err == nil {
		cache.Close()
	}
	if !strings.Contains(fmt.Sprint(err), "--dir") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestNodeRestartsAtAnotherAddress(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 3, Store: true})
	moved, other := c.Nodes[0], dial(t, c.Nodes[1].Node)
	dial(t, moved.Node).expect("SET b v", "OK")
	moved.Stop()
	relay, err := proxy.Start("", 0)
	must(t, err)
	t.Cleanup(relay.Close)
	moved.Proxy, moved.URL = relay, "ws://"+relay.Addr()
	moved.Restart()
	other.await("GET b", fmt.Sprint("-MOVED ", slotB, " ", moved.Addr()))
	dial(t, moved.Node).await("GET b", "v")
	c.URLs = c.URLs[1:]
	c.Settle()
}

// The archive is the cluster-dir of a released version, and must never be made again. Its one node, a
// cache, has a snapshot with the user ann and the library early, and a log that is cut before that.
// After the snapshot, a second node joined, took some slots and was removed, and bob was added.
func TestReleasedClusterDirOpens(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 1})
	n := c.Nodes[0]
	n.Stop()
	archive, err := zip.OpenReader("testdata/cluster-dir-1.zip")
	must(t, err)
	defer archive.Close()
	n.Dir = t.TempDir()
	must(t, os.CopyFS(filepath.Join(n.Dir, "cluster"), archive))
	n.Restart()
	old := dial(t, n.Node)
	old.await("SET k v", "OK")
	old.expect("CLUSTER MYID", "93cac8056899f210c69b883b5fcfc7575736444c")

	c.Settle()
	joiner := c.NewNode() // Only the snapshot can bring it up to date.
	must(t, c.Add(c.Context(), joiner.URL, n.URL))
	for _, each := range []conn{old, dial(t, joiner.Node)} {
		each.await("ACL USERS", "[ann bob default]")
		each.expect("ACL GETUSER ann", "*~ann:300")
		each.await("FUNCTION LIST", "*early")
		each.await("CLUSTER INFO", "*cluster_known_nodes:2")
	}
}
