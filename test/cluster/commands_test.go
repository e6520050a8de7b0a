package cluster_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/brinkcache/brink/test/clustertest"
)

func TestNodesDescribeTheirCluster(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 2, Replicas: 1})
	m, first, replica := c.Map(), dial(t, c.Nodes[0].Node), dial(t, c.Nodes[2].Node)
	var ids, entries, lines []string
	for i, n := range c.Nodes {
		host, port, _ := net.SplitHostPort(n.Addr())
		ids, entries = append(ids, n.Cluster().ID()), append(entries, fmt.Sprintf("[%s %s %s map[]]", host, port, n.Cluster().ID()))
		role := []string{"myself,master -", "master -", "slave " + ids[0], "slave " + m.Nodes[1].ID}[i]
		lines = append(lines, fmt.Sprintf("%s %s@%s %s 0 0 %d connected%s",
			ids[i], n.Addr(), n.URL[strings.LastIndex(n.URL, ":")+1:], role, m.Groups[i%2].Term, []string{" 0-8191", " 8192-16383", "", ""}[i]))
	}
	first.expect("CLUSTER MYID", ids[0])
	replica.expect("CLUSTER MYSHARDID", m.Groups[0].ID)
	replica.expect("CLUSTER SLOTS", fmt.Sprintf("[[0 8191 %s %s] [8192 16383 %s %s]]", entries[0], entries[2], entries[1], entries[3]))
	first.expect("CLUSTER NODES", strings.Join(lines, "\n")+"\n")
	first.expect("CLUSTER REPLICAS "+ids[1], "["+lines[3]+"]")
	first.expect("CLUSTER REPLICAS "+ids[3], "-ERR The specified node is not a master")
	first.expect("CLUSTER REPLICAS x", "-ERR Unknown node x")
	first.expect("CLUSTER INFO", "cluster_state:ok\r\ncluster_slots_assigned:16384\r\ncluster_slots_ok:16384\r\n*")
	first.expect("INFO", "*redis_mode:cluster\r\n*")
	first.expect("INFO cluster", "*cluster_enabled:1\r\n*")
	first.expect("HELLO", "*mode:cluster modules:[] proto:3 role:master *")
	replica.expect("HELLO", "*role:replica *")
	first.expect("CLUSTER MEET 127.0.0.1 1", "*`brink cluster create` and `add`*")
	first.expect("CLUSTER SETSLOT 1 STABLE", "-ERR CLUSTER SETSLOT is not for a Brink cluster*")

	shards, err := first.ClusterShards(t.Context()).Result()
	if err != nil || len(shards) != 2 || shards[1].Slots[0].Start != 8192 || shards[1].Slots[0].End != 16383 {
		t.Fatalf("shards: %+v, %v", shards, err)
	}
	if n := shards[1].Nodes[1]; n.ID != ids[3] || n.Role != "replica" || n.Health != "online" || fmt.Sprint(n.Endpoint, ":", n.Port) != c.Nodes[3].Addr() {
		t.Errorf("the second replica is %+v", n)
	}

	c.Nodes[3].Stop()
	first.await("CLUSTER SLOTS", fmt.Sprintf("*[8192 16383 %s]]", entries[1]))
	first.await("CLUSTER NODES", "* slave,fail *")
	first.expect("CLUSTER INFO", "*cluster_nodes_fail:1\r\n*")

	outsider := dial(t, c.NewNode().Node)
	outsider.expect("CLUSTER INFO", "cluster_state:fail\r\ncluster_slots_assigned:0\r\n*")
	outsider.expect("CLUSTER SLOTS", "[]")
	outsider.expect("CLUSTER NODES", "* myself,master - 0 0 0 connected\n")
}

func TestKeysOfSlots(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 2})
	node := dial(t, c.Nodes[0].Node)
	for _, step := range [][2]string{
		{"MSET {b}1 3 {b}2 2 {b}3 1", "OK"},
		{"CLUSTER KEYSLOT b", "3300"},
		{"CLUSTER COUNTKEYSINSLOT 3300", "3"},
		{"CLUSTER COUNTKEYSINSLOT 16383", "0"},
		{"CLUSTER COUNTKEYSINSLOT 16384", "-ERR Invalid slot"},
		{"CLUSTER GETKEYSINSLOT 3300 0", "[]"},
		{"CLUSTER GETKEYSINSLOT 3300 -1", "-ERR Invalid slot or number of keys"},
		{"CLUSTER GETKEYSINSLOT 3300 9", "*{b}2*"},
		{"MULTI", "OK"}, {"GET {b}1", "QUEUED"}, {"CLUSTER COUNTKEYSINSLOT 1", "QUEUED"}, {"EXEC", "[3 0]"},
		{"COPY {b}1 {b}1 DB 1", "1"},
		{"CLUSTER SLOT-STATS SLOTSRANGE 3299 3300", "[[3299 map[key-count:0]] [3300 map[key-count:4]]]"},
		{"CLUSTER SLOT-STATS SLOTSRANGE 8191 9000", "[[8191 map[key-count:0]]]"},
		{"CLUSTER SLOT-STATS ORDERBY key-count LIMIT 2", "[[3300 map[key-count:4]] [0 map[key-count:0]]]"},
		{"CLUSTER SLOT-STATS ORDERBY key-count ASC LIMIT 1", "[[0 map[key-count:0]]]"},
		{"CLUSTER SLOT-STATS ORDERBY key-count ASC DESC", "-ERR Multiple filters*"},
		{"CLUSTER SLOT-STATS ORDERBY key-count LIMIT 0", "-ERR Limit has to lie*"},
		{"CLUSTER SLOT-STATS SLOTSRANGE 5 1", "-ERR Start slot number 5 is greater than end slot number 1"},

		{"SWAPDB 0 1", "-ERR SWAPDB is not allowed in cluster mode"},
		{"RPUSH {b}list 1 2 3", "3"},
		{"SORT {b}list BY {b}* GET # GET {b}*", "[3 1 2 2 1 3]"},
		{"SORT {b}list BY nosort", "[1 2 3]"},
		{"SORT {b}list BY weight*", "-ERR BY option of SORT denied in Cluster mode*"},
		{"SORT_RO {b}list GET {a}*", "-ERR GET option of SORT denied in Cluster mode*"},
		{"SORT {b}list GET {*}", "-ERR GET option of SORT denied in Cluster mode*"},
	} {
		node.expect(step[0], step[1])
	}
	if names := node.ClusterGetKeysInSlot(t.Context(), 3300, 2).Val(); len(names) != 2 {
		t.Errorf("asked for two keys, and got %q", names)
	}
}

func TestAReplicaReadsAndTakesOverWhenAsked(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 1, Replicas: 1})
	primary, replica := dial(t, c.Nodes[0].Node), dial(t, c.Nodes[1].Node)
	primary.expect("SET b 1", "OK")
	for _, end := range []string{"READWRITE", "RESET"} {
		replica.expect("READONLY", "OK")
		replica.expect("CLIENT INFO", "* flags=r *")
		replica.await("GET b", "1")
		replica.say(end)
		replica.expect("AUTH "+clustertest.Token, "OK")
		replica.expect("CLIENT INFO", "* flags=N *")
		replica.expect("GET b", "-MOVED 3300 "+c.Nodes[0].Addr())
	}
	primary.expect("CLUSTER FAILOVER", "-ERR You should send CLUSTER FAILOVER to a replica")
	replica.expect("CLUSTER FAILOVER TAKEOVER", "*`brink cluster failover --force`")
	replica.await("CLUSTER FAILOVER", "OK")
	replica.await("INCR b", "2")
	primary.expect("GET b", "-MOVED 3300 "+c.Nodes[1].Addr())
}
