package main

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/runtime/disk"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/runtime/settings"
	"github.com/brinkcache/brink/runtime/store"
	"github.com/brinkcache/brink/test/clustertest"
)

// operator runs `brink` with some last arguments, and matches a pattern against its output and error.
func operator(t *testing.T, last ...string) func(line, pattern string) {
	return func(line, pattern string) {
		t.Helper()
		var out bytes.Buffer
		args := append(strings.Fields("brink "+line+" --token "+clustertest.Token), last...)
		err := command(&out, &out).Run(t.Context(), args)
		for spare := clustertest.Retries; spare > 0 && clustertest.Passing(err) && !strings.Contains(pattern, "failed: "); spare-- {
			t.Log(line, ": ", err)
			time.Sleep(time.Second)
			if err = command(&out, &out).Run(t.Context(), args); err == nil {
				return // What it says depends on how far the first run had got.
			}
		}
		if err != nil {
			fmt.Fprint(&out, "failed: ", err)
		}
		if text := out.String(); !regexp.MustCompile("(?s)"+pattern).MatchString(text) || strings.Contains(text, "failed: ") != strings.Contains(pattern, "failed: ") {
			t.Fatalf("%s: want %s in:\n%s", line, pattern, text)
		}
	}
}

func startMember(t *testing.T, more host.Settings) (node *host.Node, url string) {
	named := host.Settings{"port": "0", "http-port": "0", "token": clustertest.Token}
	if more["cluster"] != "no" {
		named["cluster"], named["cluster-dir"] = "yes", t.TempDir()
	}
	maps.Copy(named, more)
	node, err := host.Embed(named, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(node.Close)
	return node, "ws://" + node.HTTPAddr()
}

const someKeys = 500

// fillCluster writes keys, and returns a function that checks them.
func fillCluster(t *testing.T, addr string) (client *redis.ClusterClient, check func()) {
	client = redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{addr}, Password: clustertest.Token})
	t.Cleanup(func() { _ = client.Close() })
	each := func(command string, want any) {
		t.Helper()
		pipe := client.Pipeline()
		for i := range someKeys {
			pipe.Do(t.Context(), command, fmt.Sprint("key:", i))
		}
		replies, _ := pipe.Exec(t.Context())
		for _, reply := range replies {
			if got, err := reply.(*redis.Cmd).Result(); got != want {
				t.Fatalf("%v: got %v, %v", reply.Args(), got, err)
			}
		}
	}
	each("incr", int64(1))
	return client, func() { t.Helper(); each("get", "1") }
}

func TestClusterFlagStandsAloneOrTakesAValue(t *testing.T) {
	for flags, want := range map[string]bool{"--cluster": true, "--cluster --port 1": true, "--cluster yes --port 1": true, "--cluster=yes": true, "--cluster no": false, "": false} {
		var got settings.Settings
		serve := serveCommand()
		serve.Action = func(_ context.Context, cmd *cli.Command) (err error) { got, err = readSettings(cmd); return err }
		if err := serve.Run(t.Context(), strings.Fields("serve "+flags)); err != nil || got.Cluster != want {
			t.Errorf("%q: %v, %v", flags, got.Cluster, err)
		}
	}
}

func TestCreateExplainsMistakesAndLeavesNodesReusable(t *testing.T) {
	t.Parallel()
	brink := operator(t)
	_, a := startMember(t, nil)
	_, b := startMember(t, nil)
	with := func(more host.Settings) string {
		_, url := startMember(t, more)
		return "cluster create " + a + " " + url
	}
	brink(with(host.Settings{"token": "another"}), "failed: .*not this node's token")
	brink(with(host.Settings{"cluster": "no"}), "failed: .*not started with --cluster")
	brink(with(host.Settings{"dir": t.TempDir()}), "failed: .*is a store .* is a cache")
	brink(with(host.Settings{"databases": "3"}), "failed: .*has databases 3")
	brink(with(host.Settings{"advertise": b}), "failed: .*cannot reach "+b+", which a node advertises")
	brink("cluster create "+a+" "+a+"/ws", "failed: .*are the same node")
	brink("cluster create --replicas 2 "+a+" "+b, "failed: 2 nodes do not make groups")
	brink("cluster create", "failed: usage")
	brink("cluster status --url "+a, "failed: .*not in a cluster yet")
	brink("cluster create "+a+" "+b, `warning: with fewer than 3 nodes.*warning: 2 of 2 primaries have no replica.*8192 \(8192-16383\).*is ready`)
	brink("cluster create "+a+" "+b, "a cluster already.*is ready")
	brink(with(nil), "failed: .*is in a cluster already")
}

func TestAClusterGrowsAndShrinks(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 2})
	brink := operator(t, "--url", c.Nodes[0].URL)
	client, check := fillCluster(t, c.Nodes[0].Addr())
	third, fourth := c.NewNode(), c.NewNode()
	brink("cluster add "+third.URL, "is a primary")
	operator(t, "--url", c.Nodes[0].URL, "--replica-of", "")("cluster add "+fourth.URL, "failed: --replica-of needs a NODE")
	brink("cluster add "+third.URL, "in the cluster already.*is a primary")
	brink("cluster add "+fourth.URL+" --replica-of "+third.Cluster().ID()[:8], "is a replica, and in sync")
	brink("cluster add "+fourth.URL, "failed: .*in another role")
	brink("cluster rebalance --dry-run", `^(Would move slots \d+-\d+ \(\d+ keys\) from \S+ to `+third.URL+".\n){4}$")
	brink("cluster rebalance", `\[4/4\] moving.*Moved 546\d slots`)
	brink("cluster rebalance", "No slot needs to move")
	brink("cluster rebalance --by size", "failed: .*not by \"size\"")
	check()
	brink("cluster move 0-9 "+fourth.URL, "Moved 10 slots")
	brink("cluster move 0-10 "+third.URL, "Moved 1 slots")
	brink("cluster move 5-16384 "+third.URL, "failed: .*neither a slot nor a range")
	brink("cluster move 5 nobody", "failed: nobody is not in the cluster")
	brink("cluster failover --force "+fourth.URL, "failed: .*still answers")
	brink("cluster failover "+fourth.URL, "handing over")
	brink("cluster failover "+fourth.URL, "a primary already")
	brink("cluster status", fourth.Addr()+` +primary +serving .*\(0-10 .*`+third.Addr()+` +replica .*leader is.*All slots are served`)

	for range 10 * someKeys {
		client.Get(t.Context(), "key:7")
	}
	brink("cluster rebalance --by load --dry-run", `of the load is one hot key, "key:7"`)

	brink("cluster remove "+fourth.URL, "handing over.*has left")
	brink("cluster remove "+third.URL, "moving slots.*has left")
	brink("cluster remove "+c.Nodes[1].URL, "moving slots.*has left")
	brink("cluster remove "+c.Nodes[0].URL, "failed: that is the cluster's only node")
	brink("cluster status", `16384 \(0-16383\)`)
	check()
}

func TestOnlyForceGivesUpAStoresLastCopy(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 3, Store: true})
	brink, lost := operator(t, "--url", c.Nodes[0].URL), c.Nodes[2]
	lost.Stop()
	brink("cluster status", lost.URL+` +\S+ +primary +down.*failed: .*`+lost.URL+" does not answer")
	brink("cluster remove "+lost.URL, "failed: .*is a primary that does not answer")
	brink("cluster failover --force "+lost.URL, "failed: no node of that group answers")
	if err := os.RemoveAll(filepath.Join(lost.Dir, "data")); err != nil {
		t.Fatal(err)
	}
	lost.Restart()
	brink("cluster failover "+lost.URL, "failed: .*--force accepts the loss")
	brink("cluster failover --force "+lost.URL, "with the 0 keys that it has.*serves its slots")
	fillCluster(t, lost.Addr())

	c.Nodes[1].Stop()
	lost.Stop()
	brink("cluster status", c.Nodes[0].URL+` +\S+ +primary +serving.*down.*down.*failed: the cluster is not healthy`)
}

func TestDataGoesIntoAndOutOfACluster(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 2})
	brink, dir := operator(t), t.TempDir()
	source, _ := startMember(t, host.Settings{"cluster": "no"})
	if err := source.Do(t.Context(), "MSET", "a", "1", "b", "2").Err(); err != nil {
		t.Fatal(err)
	}
	brink("import redis://:"+clustertest.Token+"@"+source.Addr()+" --to "+c.Nodes[0].Addr(), "Copied 2 keys")
	brink("backup --from "+c.Nodes[1].Addr()+" "+filepath.Join(dir, "second"), "Backed up 1 keys.*only its group's slots")
	brink("backup --from "+c.NewNode().Addr()+" "+filepath.Join(dir, "none"), "failed: .*no slots to back up")

	// A move leaves its keys behind for a while.
	const slotOfB = 3300
	c.MoveTo(topology.Slots{First: slotOfB, End: slotOfB + 1}, c.Nodes[1])
	brink("backup --from "+c.Nodes[0].Addr()+" "+filepath.Join(dir, "first"), "Backed up")
	restored, quiet := disk.OS(t.TempDir()), func(int64, int64) {}
	if err := store.Restore(filepath.Join(dir, "first"), restored, quiet); err != nil {
		t.Fatal(err)
	}
	if found, err := store.Check(restored, false, quiet); err != nil || found.Keys != 0 {
		t.Errorf("the backup of a group with no keys: %+v, %v", found, err)
	}
}

func TestAClusterOverTLS(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(nil) // Its certificate is for loopback.
	server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	file := filepath.Join(t.TempDir(), "node.pem")
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := errors.Join(err, os.WriteFile(file, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	create := "cluster create --replicas 1"
	for range 2 {
		node, _ := startMember(t, host.Settings{"tls-cert-file": file, "tls-key-file": file, "tls-ca-cert-file": file})
		create += " wss://" + node.HTTPAddr()
	}
	operator(t)(create, "failed: .*certificate")
	operator(t, "--tls-ca-cert-file", file)(create, "in sync.*is ready")
}
