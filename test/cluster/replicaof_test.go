package cluster_test

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/clustertest"
	"github.com/brinkcache/brink/test/proxy"
)

func startAlone(t *testing.T, named host.Settings) *host.Node {
	t.Helper()
	all := host.Settings{"port": "0", "http-port": "0", "token": clustertest.Token}
	maps.Copy(all, named)
	node, err := host.Embed(all, slog.New(slog.NewTextHandler(t.Output(), nil)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(node.Close)
	return node
}

func relayTo(t *testing.T, node *host.Node) (relay *proxy.Proxy, url string) {
	t.Helper()
	relay, err := proxy.Start(node.HTTPAddr(), 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(relay.Close)
	return relay, "ws://" + relay.Addr()
}

func TestReplicaGetsTheCopyAndThenTheLog(t *testing.T) {
	t.Parallel()
	first, second := startAlone(t, host.Settings{"token": ""}), startAlone(t, host.Settings{"token": ""})
	primary, replica := dial(t, first), dial(t, second)
	primary.fill("before:", 3000)
	const library = "#!lua name=lib\nredis.register_function{function_name='one', callback=function() return 1 end, flags={'no-writes'}}"
	primary.say("FUNCTION", "LOAD", library)
	replica.expect("SET own value", "OK")

	address, port, _ := net.SplitHostPort(first.Addr())
	replica.expect("REPLICAOF "+address+" "+port, "OK")
	primary.fill("during:", 3000)
	primary.expect("ACL SETUSER ann on >secret ~* +get", "OK")
	primary.expect("WAIT 1 0", "1")
	replica.await("EXISTS before:hash", "1")
	if err := sameContents(replica.contents(), primary.contents()); err != nil {
		t.Fatal(err)
	}
	replica.expect("FCALL_RO one 0", "1")
	replica.expect("ACL USERS", "[ann default]")
	replica.expect("SET k v", "-READONLY*")
	replica.expect("FLUSHALL", "-READONLY*")
	replica.expect("MGET own before:string:7", "[<nil> 7]")
	replica.expect("ROLE", "[slave "+address+" "+port+" connected *")
	primary.expect("ROLE", "*[["+strings.Replace(second.Addr(), ":", " ", 1))
	primary.expect("WAIT 2 20", "1")

	replica.expect("REPLICAOF NO ONE", "OK")
	replica.expect("INCR before:string:7", "8")
	replica.expect("ROLE", "[master *")
	primary.await("INFO replication", "*connected_slaves:0")
}

func TestReplicaResumesAfterABreakOrElseReloads(t *testing.T) {
	t.Parallel()
	node := startAlone(t, host.Settings{"repl-backlog-size": "64kb"})
	relay, url := relayTo(t, node)
	primary, replica := dial(t, node), dial(t, startAlone(t, host.Settings{"replicaof": url}))
	primary.expect("INCR n", "1")
	primary.expect("WAIT 1 0", "1")

	relay.Cut()
	primary.expect("INCR n", "2")
	relay.Mend()
	replica.await("GET n", "2")
	replica.expect("INFO replication", "*replica_loads:1\r\nreplica_resumes:1")

	fills := 0
	eventually(t, func() error { // It resumes again if it is back before the backlog is trimmed.
		relay.Cut()
		primary.await("INFO replication", "*connected_slaves:0")
		primary.fill("", 3000)
		primary.expect("WAIT 1 300", "0")
		relay.Mend()
		fills++
		replica.await("LLEN list", fmt.Sprint(3000*fills))
		if info := replica.say("INFO", "replication"); !fits(info, "*replica_loads:2") {
			return errors.New(info)
		}
		return nil
	})
	replica.expect("GET n", "2")
}

func TestDivergedNodeReloads(t *testing.T) {
	t.Parallel()
	first := startAlone(t, nil)
	second := startAlone(t, host.Settings{"replicaof": first.WebSocketURL()})
	old, promoted := dial(t, first), dial(t, second)
	old.expect("SET shared v", "OK")
	old.expect("WAIT 1 0", "1")
	promoted.expect("REPLICAOF NO ONE", "OK")
	old.expect("SET lost v", "OK")
	promoted.expect("SET kept v", "OK") // Both are now at the same offset.
	old.expect("REPLICAOF "+second.WebSocketURL(), "OK")
	old.await("MGET shared lost kept", "[v <nil> v]")
}

func TestSynchronousCacheWaitsUntilItsReplicaIsGivenUp(t *testing.T) {
	t.Parallel()
	node := startAlone(t, host.Settings{"replication": "sync"})
	relay, url := relayTo(t, node)
	startAlone(t, host.Settings{"replicaof": url})
	primary := dial(t, node)
	primary.await("INFO replication", "*in_sync=1")
	relay.BlackHole()
	primary.expect("SET k v", "OK")
	if got := primary.say("INFO", "replication"); fits(got, "*in_sync=1") {
		t.Errorf("a write was acknowledged that a replica in sync lacks:\n%s", got)
	}
}

func TestOnlyThePrimaryExpiresKeys(t *testing.T) {
	t.Parallel()
	node := startAlone(t, nil)
	relay, url := relayTo(t, node)
	primary, replica := dial(t, node), dial(t, startAlone(t, host.Settings{"replicaof": url}))
	primary.expect("WAIT 1 0", "1")
	primary.expect("HSET h stays 1 goes 2", "2")
	primary.expect("HPEXPIRE h 1500 FIELDS 1 goes", "[1]")
	primary.expect("SET k v PX 1500", "OK")
	primary.expect("WAIT 1 0", "1")
	relay.Cut()
	revived := primary.say("PERSIST", "k") + primary.say("HPERSIST", "h", "FIELDS", 1, "goes")

	replica.await("GET k", "nil")
	replica.expect("HKEYS h", "[stays]")
	if got := replica.say("EVAL", "return redis.call('EXISTS', 'k')", 0); got != "0" {
		t.Errorf("a script found the key that is due: %s", got)
	}
	relay.Mend()
	primary.expect("WAIT 1 0", "1")
	if err := sameContents(replica.contents(), primary.contents()); err != nil {
		t.Fatalf("after PERSIST and HPERSIST gave %s: %v", revived, err)
	}
	replica.expect("INFO replication", "*replica_loads:1")
}

func TestEmptyPrimaryDoesNotWipeAStore(t *testing.T) {
	t.Parallel()
	dir, replicaDir := t.TempDir(), t.TempDir()
	node := startAlone(t, host.Settings{"dir": dir})
	relay, url := relayTo(t, node)
	second := startAlone(t, host.Settings{"replicaof": url, "dir": replicaDir})
	dial(t, node).expect("SET k v", "OK")
	dial(t, second).await("GET k", "v")

	node.Close()
	second.Close()
	node = startAlone(t, host.Settings{"dir": dir})
	relay.Retarget(node.HTTPAddr())
	replica := dial(t, startAlone(t, host.Settings{"replicaof": url, "dir": replicaDir}))
	replica.await("GET k", "v")

	node.Close()
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	relay.Retarget(startAlone(t, host.Settings{"dir": dir}).HTTPAddr())
	replica.await("INFO replication", "*as when it has restarted empty")
	replica.expect("GET k", "v")
	replica.expect("REPLICAOF "+url, "OK")
	replica.await("GET k", "nil")
}

func TestLargeValuesReachAReplica(t *testing.T) {
	t.Parallel()
	node := startAlone(t, nil)
	primary, value := dial(t, node), strings.Repeat("0123456", 300_000)
	primary.say("HSET", "loaded", "field", value)
	replica := dial(t, startAlone(t, host.Settings{"replicaof": node.WebSocketURL()}))
	primary.expect("WAIT 1 0", "1")
	primary.say("MSET", "first", value, "second", value[1:])
	primary.expect("SET small v", "OK")
	primary.expect("WAIT 1 0", "1")
	if err := sameContents(replica.contents(), primary.contents()); err != nil {
		t.Fatal(err)
	}
	replica.expect("INFO replication", "*replica_loads:1")
}

func TestReplicaWithTooFewSpacesKeepsItsData(t *testing.T) {
	t.Parallel()
	node, replica := startAlone(t, nil), dial(t, startAlone(t, host.Settings{"databases": "4"}))
	replica.expect("SET own value", "OK")
	replica.expect("REPLICAOF "+node.WebSocketURL(), "OK")
	replica.await("INFO replication", "*the primary has databases 16, and the replica only 4")
	replica.expect("GET own", "value")
}

func TestMinReplicasToWrite(t *testing.T) {
	t.Parallel()
	node := startAlone(t, host.Settings{"min-replicas-to-write": "1"})
	primary := dial(t, node)
	primary.expect("SET k v", "-NOREPLICAS*")
	primary.expect("GET k", "nil")
	second := startAlone(t, host.Settings{"replicaof": node.WebSocketURL()})
	primary.await("SET k v", "OK")
	second.Close()
	primary.await("SET k v", "-NOREPLICAS*")
}

func TestReplicaNeedsThePrimarysOwnToken(t *testing.T) {
	t.Parallel()
	node := startAlone(t, nil)
	dial(t, node).expect("ACL SETUSER ann on >secret ~* &* +@all", "OK")
	replica := dial(t, startAlone(t, host.Settings{"replicaof": node.WebSocketURL(), "primaryauth": "ann:secret"}))
	replica.await("INFO replication", "*not this node's token")
	replica.expect("GET k", "-LOADING*")
	replica.expect("CONFIG SET primaryauth "+clustertest.Token, "OK")
	replica.await("GET k", "nil")
}
