//go:build unix

// Package crash tests stores in real processes, on the real disk.
package crash

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/peer"
)

var rounds = flag.Int("rounds", 3, "how often each node is killed")

const (
	// smallDiskVariable makes a node's writes fail past smallDisk bytes of any file.
	smallDiskVariable = "CRASH_TEST_SMALL_DISK"
	smallDisk         = 400 << 10
)

func TestMain(m *testing.M) {
	if os.Getenv(smallDiskVariable) != "" {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: smallDisk, Max: smallDisk}); err != nil {
			panic(err)
		}
	}
	peer.ServeIfLaunched()
	m.Run()
}

func start(t *testing.T, named host.Settings) (client *redis.Client, kill func()) {
	node, err := peer.Launch(t, named)
	if err != nil {
		t.Fatal(err)
	}
	client = redis.NewClient(&redis.Options{Addr: node.Addr, MaxRetries: -1, DialerRetries: 1, ReadTimeout: time.Minute})
	t.Cleanup(func() { client.Close() })
	return client, node.Kill
}

// step makes three writes that must come back together.
const step = `local n = redis.call('incr', KEYS[1])
redis.call('rpush', KEYS[2], n .. string.rep('.', 200))
redis.call('xadd', KEYS[3], n .. '-0', 'n', n)
return n`

func keysOf(writer int) []string {
	return strings.Fields(strings.ReplaceAll("{W}count {W}list {W}stream", "W", fmt.Sprint(writer)))
}

func TestKillUnderLoad(t *testing.T) {
	for _, mode := range []string{"always", "everysec"} {
		t.Run(mode, func(t *testing.T) {
			ctx, dir := t.Context(), t.TempDir()
			var acknowledged [8]int64
			for range *rounds + 1 {
				client, kill := start(t, host.Settings{"dir": dir, "appendfsync": mode, "auto-aof-rewrite-min-size": "50kb", "auto-aof-rewrite-percentage": "5"})
				var (
					writers sync.WaitGroup
					steps   atomic.Int64
				)
				for w := range acknowledged {
					keys := keysOf(w)
					count, _ := client.Get(ctx, keys[0]).Int64()
					list, stream := client.LLen(ctx, keys[1]).Val(), client.XLen(ctx, keys[2]).Val()
					if count < acknowledged[w] || count > acknowledged[w]+1 || list != count || stream != count {
						t.Errorf("%d steps were acknowledged, and the keys have %d, %d and %d", acknowledged[w], count, list, stream)
					}
					acknowledged[w] = count
					writers.Go(func() {
						for n, err := count, error(nil); err == nil; n, err = client.Eval(ctx, step, keys).Int64() {
							acknowledged[w] = n
							steps.Add(1)
						}
					})
				}
				for goal := 200 + rand.Int64N(600); steps.Load() < goal && client.Ping(ctx).Err() == nil; {
					if rand.IntN(20) == 0 {
						client.BgRewriteAOF(ctx)
					}
				}
				kill()
				writers.Wait()
			}
		})
	}
}

func TestFullDisk(t *testing.T) {
	ctx, store := t.Context(), host.Settings{"dir": t.TempDir()}
	t.Setenv(smallDiskVariable, "yes")
	client, kill := start(t, store)
	const library = "#!lua name=%s\nredis.register_function{function_name='%[1]s', callback=function() return 1 end, flags={'no-writes'}}"
	client.FunctionLoad(ctx, fmt.Sprintf(library, "kept"))
	client.Set(ctx, "k", "old", 0)
	pipe := client.TxPipeline()
	pipe.FunctionLoad(ctx, fmt.Sprintf(library, "lost"))
	pipe.Set(ctx, "k", strings.Repeat("x", smallDisk), 0)
	if _, err := pipe.Exec(ctx); !redis.HasErrorPrefix(err, "UNKNOWN") {
		t.Fatalf("the write that did not fit got %v", err)
	}
	if err := client.Set(ctx, "k", "new", 0).Err(); !redis.HasErrorPrefix(err, "MISCONF") || !strings.Contains(err.Error(), "file too large") {
		t.Errorf("a later write got %v", err)
	}
	if info := client.Info(ctx, "persistence").Val(); !strings.Contains(info, "aof_last_write_status:err") {
		t.Errorf("INFO says %s", info)
	}
	for range 2 {
		value, kept, lost := client.Get(ctx, "k"), client.FCallRO(ctx, "kept", nil), client.FCallRO(ctx, "lost", nil)
		if value.Val() != "old" || kept.Err() != nil || lost.Err() == nil {
			t.Errorf("got %.100v, %v and %v", value, kept, lost)
		}
		kill()
		client, kill = start(t, store)
	}
}

func TestSecondProcessIsRefused(t *testing.T) {
	store := host.Settings{"dir": t.TempDir()}
	start(t, store)
	if _, err := peer.Launch(t, store); !strings.Contains(fmt.Sprint(err), "in use by another Brink process") {
		t.Errorf("got %v", err)
	}
}
