//go:build interop

// Package interop_test runs libraries that were written for Redis, unchanged, against a node.
package interop_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/runtime/settings"
	"github.com/brinkcache/brink/test/peer"
)

func startNode(t *testing.T) *host.Node {
	s := settings.Default()
	s.Port, s.HTTPPort = 0, 0
	node, err := host.Start(s, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(node.Close)
	return node
}

// TestNodeLibraries gives each JavaScript test a node of its own.
func TestNodeLibraries(t *testing.T) {
	files, err := filepath.Glob("*.test.js")
	if len(files) == 0 {
		t.Fatal("no JavaScript tests: ", err)
	}
	for _, file := range files {
		t.Run(file, func(t *testing.T) {
			node := exec.CommandContext(t.Context(), "node", "--test", "--test-timeout=60000", file)
			owner := startNode(t)
			node.Env = append(os.Environ(), "REDIS_URL=redis://"+owner.Addr(), "UPSTASH_REDIS_REST_TOKEN="+owner.Token(),
				"UPSTASH_REDIS_REST_URL=http://"+owner.HTTPAddr(), "EDGE_REST_URL=http://"+peer.Embed(t, owner).HTTPAddr())
			if output, err := node.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}

func TestRedisRate(t *testing.T) {
	client := redis.NewClient(&redis.Options{Addr: startNode(t).Addr()})
	defer client.Close()
	ctx, limiter := t.Context(), redis_rate.NewLimiter(client)
	// It divides times in floating point, which is exact when a request is worth a power of two seconds.
	limit := redis_rate.Limit{Rate: 1, Burst: 20, Period: 4096 * time.Second}

	var allowed atomic.Int64
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() {
			if result, err := limiter.Allow(ctx, "user", limit); err != nil {
				t.Error(err)
			} else {
				allowed.Add(int64(result.Allowed))
			}
		})
	}
	callers.Wait()
	if allowed.Load() != 20 {
		t.Errorf("%d of 50 were allowed", allowed.Load())
	}

	client.ScriptFlush(ctx) // It loads its script again on NOSCRIPT.
	refused, err := limiter.Allow(ctx, "user", limit)
	if err != nil || refused.Allowed != 0 || refused.RetryAfter.Round(limit.Period) != limit.Period || refused.ResetAfter.Round(limit.Period) != 20*limit.Period {
		t.Errorf("over the limit: %+v, %v", refused, err)
	}
	if err := limiter.Reset(ctx, "user"); err != nil {
		t.Fatal(err)
	}
	if most, err := limiter.AllowAtMost(ctx, "user", limit, 25); err != nil || most.Allowed != 20 || most.Remaining != 0 {
		t.Errorf("after a reset: %+v, %v", most, err)
	}
}
