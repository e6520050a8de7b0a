package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/clustertest"
)

func library(name, function, result string) string {
	return fmt.Sprintf("#!lua name=%s\nredis.register_function{function_name='%s', callback=function() return '%s' end, flags={'no-writes'}}", name, function, result)
}

func (c conn) load(code, want string, options ...any) {
	c.t.Helper()
	if got := c.say(append(append([]any{"FUNCTION", "LOAD"}, options...), code)...); !fits(got, want) {
		c.t.Errorf("FUNCTION LOAD: got %q, want %q", got, want)
	}
}

func dialAll(t *testing.T, c *clustertest.Cluster) (conns []conn) {
	for _, n := range c.Nodes {
		conns = append(conns, dial(t, n.Node))
	}
	return conns
}

func TestUsersAndFunctionsAreOnEveryNodeWhenTheReplyComes(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 2, Replicas: 1, Store: true, Settings: host.Settings{"user": "ops on >secret +@all"}})
	nodes := dialAll(t, c)
	everywhere := func(line, want string) {
		t.Helper()
		for _, node := range nodes {
			node.expect(line, want)
		}
	}
	replica := nodes[3]
	replica.load(library("lib", "f", "one"), "lib")
	everywhere("FCALL f 0", "one")
	nodes[0].load(library("lib", "f", "one"), "lib")
	nodes[0].load(library("lib", "f", "two"), "-ERR Library 'lib' already exists")
	nodes[0].load(library("other", "f", "two"), "-ERR Function f already exists")
	dump := nodes[0].say("FUNCTION", "DUMP")

	pipeline := nodes[1].Pipeline()
	pipeline.FunctionLoadReplace(t.Context(), library("lib", "f", "two"))
	called := pipeline.FCall(t.Context(), "f", nil)
	if _, err := pipeline.Exec(t.Context()); err != nil || called.Val() != "two" {
		t.Errorf("a call behind its load gave %v, %v", called.Val(), err)
	}
	everywhere("FCALL f 0", "two")
	nodes[1].expect("FUNCTION FLUSH", "OK")
	everywhere("FCALL f 0", "-ERR Function not found")
	nodes[2].say("FUNCTION", "RESTORE", dump)
	everywhere("FCALL f 0", "one")
	nodes[2].expect("FUNCTION DELETE lib", "OK")
	everywhere("FUNCTION LIST", "[]")

	replica.expect("ACL SETUSER ann on >pw +ping", "OK")
	for _, node := range dialAll(t, c) {
		node.expect("AUTH ann pw", "OK")
	}
	nodes[0].expect("ACL SETUSER ops off", "-ERR user 'ops' is in this node's settings*")
	nodes[0].expect("ACL DELUSER ann nobody", "1")
	everywhere("ACL USERS", "[default ops]")
	if err := c.Nodes[2].Do(t.Context(), "ACL", "SETUSER", "embedded").Err(); err != nil {
		t.Error(err)
	}
	everywhere("ACL USERS", "[default embedded ops]")
	edge, err := host.Embed(host.Settings{"upstream": c.Nodes[1].URL, "upstream-token": clustertest.Token}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer edge.Close()
	if err := edge.Do(t.Context(), "FUNCTION", "LOAD", library("lib", "f", "edge")).Err(); err != nil {
		t.Error(err)
	}
	everywhere("FCALL f 0", "edge")
	nodes[0].expect("MULTI", "OK")
	nodes[0].expect("ACL SETUSER ann", "-ERR*")
	nodes[0].expect("EXEC", "-EXECABORT*")
}

func TestConcurrentChangesToOneUserAllCount(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 3})
	const rounds = 4
	nodes := dialAll(t, c)
	var changing sync.WaitGroup
	for i, node := range nodes {
		changing.Go(func() {
			for round := range rounds {
				set := func() string { return node.say("ACL", "SETUSER", "ann", fmt.Sprint("~key:", i, ":", round)) }
				got := set()
				for spare := 3; spare > 0 && strings.Contains(got, "the cluster could not be changed"); spare-- { // The machine has stalled.
					got = set()
				}
				if got != "OK" {
					t.Error(got)
				}
			}
		})
	}
	changing.Wait()
	for _, node := range nodes {
		if rules := node.say("ACL", "LIST"); strings.Count(rules, "~key:") != len(nodes)*rounds {
			t.Errorf("some patterns are lost: %s", rules)
		}
	}
}

func TestANodeThatWasAwayCatchesUpAndNeverGoesBack(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 3, Store: true})
	first, away := dial(t, c.Nodes[0].Node), c.Nodes[2]
	first.expect("ACL SETUSER gone on >pw", "OK")
	first.expect("ACL DELUSER gone", "1")
	first.expect("ACL SETUSER ann on >pw", "OK")
	first.load(library("a", "f", "a-s-f"), "a")
	first.load(library("b", "g", "b-s-g"), "b")

	logged := func() (changes int) {
		files, _ := filepath.Glob(filepath.Join(away.Dir, "data", "log-*"))
		for _, file := range files {
			text, _ := os.ReadFile(file)
			changes += strings.Count(string(text), "@user") + strings.Count(string(text), "@function-")
		}
		return changes
	}
	away.Restart()
	c.Settle()
	first.load(library("c", "h", "h"), "c")
	away.Stop()
	if changes := logged(); changes != 6 {
		t.Errorf("six changes made %d effects, as when Raft replays its earlier states", changes)
	}

	first.expect("ACL DELUSER ann", "-ERR the change is made, but not yet in force at "+away.URL+" *")
	first.expect("FUNCTION DELETE a", "OK")
	first.load(library("b", "f", "b-s-f"), "b", "REPLACE")
	first.load(library("a", "g", "a-s-g"), "a")
	away.Restart()
	added := c.NewNode()
	if err := c.Add(c.Context(), added.URL, away.URL); err != nil {
		t.Fatal(err)
	}
	for _, n := range []*clustertest.Node{away, added} {
		node := dial(t, n.Node)
		node.await("FCALL g 0", "a-s-g")
		node.await("FCALL f 0", "b-s-f")
		node.expect("ACL USERS", "[default]")
	}

	if err := c.Remove(c.Context(), added.URL); err != nil {
		t.Fatal(err)
	}
	away.Stop()
	if err := os.RemoveAll(away.Dir); err != nil {
		t.Fatal(err)
	}
	away.Restart()
	dial(t, away.Node).await("FCALL h 0", "h")
}

func TestAPlainReplicaTakesUsersAndFunctionsOnlyFromItsPrimary(t *testing.T) {
	t.Parallel()
	start := func(settings host.Settings) *host.Node {
		settings["port"], settings["http-port"], settings["token"] = "0", "0", clustertest.Token
		node, err := host.Embed(settings, nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(node.Close)
		return node
	}
	primary := start(host.Settings{})
	replica := dial(t, start(host.Settings{"replicaof": "ws://" + primary.HTTPAddr()}))
	dial(t, primary).expect("ACL SETUSER ann", "OK")
	replica.await("ACL USERS", "[ann default]")
	replica.load(library("lib", "f", "one"), "-READONLY*")
	for _, line := range []string{"ACL SETUSER bob", "ACL DELUSER ann", "FUNCTION FLUSH"} {
		replica.expect(line, "-READONLY*")
	}
}

func TestAScriptThatIsNotForAClusterIsRefused(t *testing.T) {
	t.Parallel()
	node := dial(t, clustertest.Start(t, clustertest.Options{Groups: 1}).Nodes[0].Node)
	if err := node.Eval(t.Context(), "#!lua flags=no-cluster\nreturn 1", nil).Err(); !redis.HasErrorPrefix(err, "Can not run script on cluster") {
		t.Errorf("got %v", err)
	}
}
