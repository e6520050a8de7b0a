package cluster_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/clustertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A conn is one RESP connection to one node, which follows no redirect and retries nothing.
type conn struct {
	*redis.Client
	t *testing.T
}

func dial(t *testing.T, node *host.Node) conn {
	options := &redis.Options{Addr: node.Addr(), PoolSize: 1, MaxRetries: -1, ReadTimeout: time.Minute, ContextTimeoutEnabled: true}
	if node.Token() == clustertest.Token {
		options.Password = clustertest.Token
	}
	c := redis.NewClient(options)
	t.Cleanup(func() { _ = c.Close() })
	return conn{c, t}
}

// say returns a reply as text. An error starts with "-".
func (c conn) say(words ...any) string {
	reply, err := c.Do(c.t.Context(), words...).Result()
	switch {
	case errors.Is(err, redis.Nil):
		return "nil"
	case err != nil:
		return "-" + err.Error()
	}
	return fmt.Sprint(reply)
}

func wordsOf(line string) (words []any) {
	for word := range strings.FieldsSeq(line) {
		words = append(words, word)
	}
	return words
}

// fits takes a * at either end of want for any text.
func fits(got, want string) bool {
	want, anyStart := strings.CutPrefix(want, "*")
	want, anyEnd := strings.CutSuffix(want, "*")
	return got == want || anyEnd && strings.HasPrefix(got, want) || anyStart && strings.Contains(got, want)
}

func (c conn) expect(line, want string) {
	c.t.Helper()
	if got := c.say(wordsOf(line)...); !fits(got, want) {
		c.t.Fatalf("%s: got %q, want %q", line, got, want)
	}
}

func (c conn) await(line, want string) {
	c.t.Helper()
	eventually(c.t, func() error {
		if got := c.say(wordsOf(line)...); !fits(got, want) {
			return fmt.Errorf("%s: got %q, want %q", line, got, want)
		}
		return nil
	})
}

// later runs a command that may wait, and returns a function that gives its reply.
func (c conn) later(line string) func() string {
	reply := make(chan string, 1)
	go func() { reply <- c.say(wordsOf(line)...) }()
	return sync.OnceValue(func() string { return <-reply })
}

func eventually(t *testing.T, lack func() error) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		if err := lack(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// fill writes keys of every type, some of them large, with a prefix.
func (c conn) fill(prefix string, count int) {
	c.t.Helper()
	ctx := c.t.Context()
	_, err := c.Pipelined(ctx, func(p redis.Pipeliner) error {
		for i := range count {
			p.Set(ctx, fmt.Sprint(prefix, "string:", i), i, time.Duration(i%2)*time.Hour)
			p.HSet(ctx, prefix+"hash", fmt.Sprint("field:", i), i)
			p.RPush(ctx, prefix+"list", i)
			p.SAdd(ctx, prefix+"set", fmt.Sprint("member:", i))
			p.ZAdd(ctx, prefix+"zset", redis.Z{Score: float64(i), Member: i})
			p.XAdd(ctx, &redis.XAddArgs{Stream: prefix + "stream", Values: []any{"n", i}})
		}
		return nil
	})
	if err != nil {
		c.t.Fatal(err)
	}
}

// contents returns all the keys that a node shows, with their values and deadlines.
func (c conn) contents() map[string]string {
	c.t.Helper()
	ctx, all := c.t.Context(), map[string]string{}
	keys, err := c.Keys(ctx, "*").Result()
	if err != nil {
		c.t.Fatal(err)
	}
	for _, key := range keys {
		read := map[string]string{
			"string": "GET %s", "hash": "HGETALL %s", "list": "LRANGE %s 0 -1", "set": "SORT_RO %s ALPHA", "zset": "ZRANGE %s 0 -1 WITHSCORES", "stream": "XRANGE %s - +",
		}[c.say("TYPE", key)]
		if read != "" {
			all[key] = c.say(wordsOf(fmt.Sprintf(read, key))...) + " until " + c.say("PEXPIRETIME", key)
		}
	}
	return all
}

func sameContents(got, want map[string]string) error {
	for key, value := range want {
		if got[key] != value {
			return fmt.Errorf("%s is %.80q, want %.80q", key, got[key], value)
		}
	}
	if len(got) != len(want) || len(want) == 0 {
		return fmt.Errorf("there are %d keys, want %d, and some", len(got), len(want))
	}
	return nil
}

// In a cluster of two groups, the first has the tag {b}, and the second {a}.
var slotA, slotB = engine.SlotOf([]byte("a")), engine.SlotOf([]byte("b"))
