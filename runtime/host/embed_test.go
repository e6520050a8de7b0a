package host_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/runtime/host"
)

func embed(t testing.TB) *host.Node {
	node, err := host.Embed(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(node.Close)
	return node
}

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %v, want %s", got, want)
	}
}

func awaitInfo(t *testing.T, node *host.Node, field string) {
	t.Helper()
	for ctx := t.Context(); !strings.Contains(node.Do(ctx, "INFO", "all").String(), field); time.Sleep(time.Millisecond) {
	}
}

func TestEmbedOpensNoPort(t *testing.T) {
	if node := embed(t); node.Addr() != "" || node.HTTPAddr() != "" {
		t.Errorf("it listens on %q and %q", node.Addr(), node.HTTPAddr())
	}
	_, err := host.Embed(host.Settings{"max-stalenes": "1s"}, nil)
	expect(t, err, "max-stalenes")
}

func TestEmbeddedCallersShareNoState(t *testing.T) {
	node, ctx := embed(t), t.Context()
	other, _ := node.Space(1)
	other.Do(ctx, "SET", "k", 1.5)
	expect(t, node.Do(ctx, "GET", "k"), "(nil)")
	expect(t, other.Pipeline(ctx, []any{"GET", []byte("k")}, []any{"MULTI"}, []any{"NOPE"}, []any{"DEL", "k"}), "[1.5 (error) ERR MULTI needs")
	expect(t, node.Do(ctx, "SELECT", 1), "ERR SELECT needs")
	expect(t, node.Do(ctx), "the command is empty")
	expect(t, node.Do(ctx, "EXPIRE", "k", time.Second), "argument 2 is of type time.Duration")
	expect(t, node.Multi(ctx, []any{"SET", "k", 1}, []any{"GET"}), "EXECABORT")
	expect(t, node.Multi(ctx, []any{"EXISTS", "k"}, []any{"HSET", "h", "f", 1}, []any{"HGETALL", "h"}), "[0 1 [f 1]]")
	_, err := node.Space(16)
	expect(t, err, "out of range")
}

func TestEmbeddedWaitsEndWithAValueTheContextOrTheNode(t *testing.T) {
	const waiters = 100 // More than the pool keeps.
	node := embed(t)
	ctx, cancel := context.WithCancel(t.Context())
	replies := make(chan command.Value, waiters)
	var callers sync.WaitGroup
	defer callers.Wait()
	for range waiters {
		callers.Go(func() { replies <- node.Do(ctx, "BLPOP", "jobs", 0) })
	}
	awaitInfo(t, node, "blocked_clients:100")
	node.Do(ctx, "RPUSH", "jobs", "first")
	expect(t, <-replies, "[jobs first]")
	cancel()
	for range waiters - 1 {
		if err := (<-replies).Err(); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
	}
	node.Do(t.Context(), "RPUSH", "jobs", "second")
	expect(t, node.Do(t.Context(), "LPOP", "jobs"), "second")

	callers.Go(func() { replies <- node.Do(t.Context(), "BLPOP", "jobs", 0) })
	awaitInfo(t, node, "blocked_clients:1\r")
	node.Close()
	expect(t, <-replies, "shutting down")
	expect(t, node.Do(t.Context(), "PING"), "shutting down")
}

func TestEmbeddedCallsOutliveClientKill(t *testing.T) {
	node := embed(t)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for range 1000 {
				node.Do(t.Context(), "INCR", "n")
			}
		})
	}
	callers.Wait()
	node.Do(t.Context(), "CLIENT", "KILL", "TYPE", "normal", "SKIPME", "no")
	expect(t, node.Do(t.Context(), "GET", "n"), "8000")
	awaitInfo(t, node, "cmdstat_incr:calls=8000,")
}

func BenchmarkEmbeddedGet(b *testing.B) {
	node, ctx, key := embed(b), b.Context(), strings.Repeat("k", 16)
	node.Do(ctx, "SET", key, strings.Repeat("v", 32))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := node.Do(ctx, "GET", key).Text(); err != nil {
			b.Fatal(err)
		}
	}
}

func TestEmbeddedCacheLeavesMostMemoryToItsProgram(t *testing.T) {
	limit := func(named host.Settings) int64 {
		node, err := host.Embed(named, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer node.Close()
		found, _ := node.Do(t.Context(), "CONFIG", "GET", "maxmemory").Map()
		bytes, _ := found["maxmemory"].Int()
		return bytes
	}
	cache, store, asked := limit(nil), limit(host.Settings{"dir": t.TempDir()}), limit(host.Settings{"maxmemory": "75%"})
	if cache == 0 || 3*cache != asked || store != asked {
		t.Errorf("a cache has %d bytes and a store %d, where 75%% is %d", cache, store, asked)
	}
}
