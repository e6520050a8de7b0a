//go:build interop

// Package imports tests `brink import` against real servers.
package imports

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/runtime/importer"
	"github.com/brinkcache/brink/test/peer"
)

func connect(t *testing.T, address string, database int) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: address, DB: database, Protocol: 2})
	t.Cleanup(func() { client.Close() })
	return client
}

func startPeer(t *testing.T, name string, args ...string) *peer.Server {
	server, err := peer.Start(slices.Concat(peer.Command(name), []string{"--dir", t.TempDir()}, args)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	return server
}

func do(t *testing.T, client redis.UniversalClient, line string) any {
	t.Helper()
	var args []any
	for word := range strings.FieldsSeq(line) {
		args = append(args, strings.ReplaceAll(word, "~", "\x00\xff "))
	}
	reply, err := client.Do(t.Context(), args...).Result()
	if err != nil {
		t.Fatalf("%.100s: %v", line, err)
	}
	return reply
}

func run(t *testing.T, from, to string) (totals importer.Totals, omitted []string) {
	totals, err := importer.Run(t.Context(), importer.Options{
		From: &redis.Options{Addr: from}, To: &redis.Options{Addr: to}, Progress: func(int64, int64) {},
		Omitted: func(what string, why error) { omitted = append(omitted, fmt.Sprint(what, ": ", why)) },
	})
	if err != nil {
		t.Fatal(err)
	}
	return totals, omitted
}

func many(pattern string) (words string) {
	for i := range 2000 {
		words += " " + strings.ReplaceAll(pattern, "#", fmt.Sprint(i))
	}
	return words
}

// layout matches what XINFO says of a server's own structures, and of features that not all have.
var layout = regexp.MustCompile(`(radix-tree-\w+|idmp-\w+|[pi]ids-\w+|nacked-count) \d+ `)

func TestEveryType(t *testing.T) {
	writes := []string{
		"set ~ ~ ex 1000", "pfadd hll" + many("#"), "setbit bits 99 1", "rpush list" + many("#~"), "sadd set" + many("m#"), "sadd ints 3 1 2",
		"zadd zset 0.1 a inf b -inf c" + many("#.7 m#"), "geoadd geo 13.36 38.11 here", "hset hash" + many("f# v#"),
		"hpexpireat hash 7258118400000 fields 2 f1 f1999", "xgroup create empty g 0 mkstream",
		"xadd s 1-1 a 1", "xadd s 2-1 a 2 b ~", "xadd s 3-1 a 3", "xadd s 4-1 a 4", "xadd s 5-1 a 5", "xgroup create s g 0", "xgroup create s late $",
		"xreadgroup group g ann count 2 streams s >", "xreadgroup group g bob count 1 streams s >", "xgroup createconsumer s g idle",
		"xclaim s g bob 0 2-1", "xdel s 3-1 5-1", "xtrim s minid 2",
	}
	reads := []string{
		"dbsize", "get ~", "pfcount hll", "get bits", "lrange list 0 -1", "sort set alpha", "sort ints", "zrange zset 0 -1", "zmscore zset a b c",
		"geohash geo here", "hmget hash" + many("f#"), "hpexpiretime hash fields 3 f0 f1 f1999", "xinfo stream empty full", "xinfo stream s full", "fcall answer 0",
	}
	for _, name := range []string{"valkey", "redis"} {
		t.Run(name, func(t *testing.T) {
			source, target := startPeer(t, name, "--databases", "20").Address(), peer.StartNode(t)
			from, to := connect(t, source, 3), connect(t, target, 3)
			from.FunctionLoad(t.Context(), "#!lua name=lib\nredis.register_function('answer', function() return 42 end)")
			for _, line := range writes {
				do(t, from, line)
			}
			do(t, connect(t, source, 0), "mset"+many("k# #"))
			do(t, connect(t, source, 19), "set beyond 1")
			totals, omitted := run(t, source, target)
			if totals.Keys != 2011 || len(omitted) != 1 || !strings.Contains(omitted[0], "no space 19") {
				t.Errorf("it copied %+v, and omitted %q", totals, omitted)
			}
			for _, line := range reads {
				got, want := fmt.Sprint(do(t, to, line)), fmt.Sprint(do(t, from, line))
				if layout.ReplaceAllString(got, "") != layout.ReplaceAllString(want, "") {
					t.Errorf("%.50s\n got %.1500s\nwant %.1500s", line, got, want)
				}
			}
			if ttl := do(t, to, "ttl ~").(int64); ttl < 900 || ttl > 1000 {
				t.Errorf("the TTL is %d", ttl)
			}
		})
	}
}

func TestUnknownTypeIsReported(t *testing.T) {
	source := startPeer(t, "redis").Address()
	do(t, connect(t, source, 0), "arset array 0 v")
	if _, omitted := run(t, source, peer.StartNode(t)); len(omitted) != 1 || !strings.Contains(omitted[0], `key "array" of database 0: Brink has no type`) {
		t.Errorf("it omitted %q", omitted)
	}
}

func TestCluster(t *testing.T) {
	var (
		nodes []*redis.Client
		meet  string
	)
	for _, slots := range []string{"0 7999", "8000 16383"} {
		bus, err := peer.FreePort()
		if err != nil {
			t.Fatal(err)
		}
		server := startPeer(t, "valkey", "--cluster-enabled", "yes", "--cluster-port", fmt.Sprint(bus))
		nodes, meet = append(nodes, connect(t, server.Address(), 0)), fmt.Sprint("cluster meet 127.0.0.1 ", server.Port, " ", bus)
		do(t, nodes[len(nodes)-1], "cluster addslotsrange "+slots)
	}
	do(t, nodes[0], meet)
	for _, node := range nodes {
		for !strings.Contains(do(t, node, "cluster info").(string), "cluster_state:ok") {
			time.Sleep(50 * time.Millisecond)
		}
	}
	seed, target := nodes[0].Options().Addr, peer.StartNode(t)
	cluster := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{seed}})
	defer cluster.Close()
	for i := range 300 {
		do(t, cluster, fmt.Sprint("set k", i, " v"))
	}
	if totals, omitted := run(t, seed, target); totals.Keys != 300 || omitted != nil || do(t, connect(t, target, 0), "dbsize") != int64(300) {
		t.Errorf("it copied %+v, and omitted %q", totals, omitted)
	}
}
