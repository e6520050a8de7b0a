package store_test

import (
	"testing"

	"github.com/brinkcache/brink/runtime/internal/nodetest"
)

func TestCommandsOfAStore(t *testing.T) {
	dir := "dir " + t.TempDir()
	node := nodetest.Start(t, dir, "space 1 cache")
	c := nodetest.Dial(t, node)
	c.Expect("config get append* save", `["appendonly" "yes" "appendfsync" "always" "save" ""]`)
	c.Expect("set k v", "+OK")
	c.Expect("waitaof 1 0 0", "[1 0]")
	c.Expect("waitaof 1 1 10", "[1 0]")
	c.Expect("waitaof 2 0 0", "-ERR value is out of range...")
	c.Expect("info persistence", `...rdb_changes_since_last_save:1\r...aof_enabled:1...`)
	c.Expect("bgsave now", "-ERR syntax error")
	c.Expect("bgsave", "+Background saving started")
	c.Await("info persistence", `...rdb_changes_since_last_save:0\r\nrdb_bgsave_in_progress:0...rdb_saves:1\r...`)
	c.Expect("bgrewriteaof", "+Background append only file rewriting started")
	c.Await("info persistence", `...aof_rewrite_in_progress:0...aof_rewrites:1\r...`)
	c.Expect("lastsave", "1...")
	c.Expect("config set dir /", "-...immutable...")

	c.Expect("config set appendonly no", "+OK")
	c.Expect("config get save", `["save" "3600 1 300 100 60 10000"]`)
	c.Expect("config set save '10 2'", "+OK")
	c.Expect("config set save '20 3'", "+OK")
	c.Expect("config get save", `["save" "20 3"]`)
	c.Expect("set late v", "+OK")
	c.Send("shutdown")
	c.ExpectClosed()
	if node.Close(); node.Err() != nil {
		t.Error(node.Err())
	}
	nodetest.Dial(t, nodetest.Start(t, dir)).Expect("exists k late", "2")
}

func TestCommandsOfACache(t *testing.T) {
	node := nodetest.Start(t)
	c, other := nodetest.Dial(t, node), nodetest.Dial(t, node)
	for _, command := range []string{"save", "bgsave", "bgrewriteaof"} {
		c.Expect(command, "-ERR this node keeps nothing on disk...")
	}
	c.Expect("config set save '' appendonly no", "+OK")
	c.Expect("config set save '1 1'", "-...needs a dir...")
	c.Expect("waitaof 0 0 0", "[0 0]")
	c.Expect("waitaof 1 0 0", "-ERR WAITAOF cannot be used...")

	c.Expect("snapshot start", "0")
	other.Expect("snapshot next", "-ERR this connection has not sent SNAPSHOT START")
	other.Expect("snapshot start", "-ERR another backup is in progress")
	c.Close()
	other.Await("snapshot start", "0")
	other.Expect("snapshot next", `["" 0 1]`)
}
