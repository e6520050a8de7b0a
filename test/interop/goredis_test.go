//go:build interop

package interop

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/test/peer"
)

// TestGoRedisReadsWhatItDoesFromValkey covers the replies that go-redis parses into structures.
func TestGoRedisReadsWhatItDoesFromValkey(t *testing.T) {
	for _, protocol := range []int{2, 3} {
		t.Run(fmt.Sprint("RESP", protocol), func(t *testing.T) {
			valkey, err := peer.Start(peer.Command("valkey")...)
			if err != nil {
				t.Fatal(err)
			}
			defer valkey.Stop()
			got, want := tour(t, peer.StartNode(t), protocol), tour(t, valkey.Address(), protocol)
			for i := range want {
				if got[i].String() != want[i].String() {
					t.Errorf(" brink: %v\nvalkey: %v", got[i], want[i])
				}
			}
		})
	}
}

func tour(t *testing.T, address string, protocol int) []redis.Cmder {
	ctx := t.Context()
	client := redis.NewClient(&redis.Options{Addr: address, Protocol: protocol, DB: 1})
	defer client.Close()
	results, err := client.Pipelined(ctx, func(p redis.Pipeliner) error {
		tourCollections(ctx, p)
		tourStreams(ctx, p)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	// These have figures that differ from run to run, so they need only parse.
	for _, result := range []redis.Cmder{
		client.XInfoStream(ctx, "stream"), client.XInfoStreamFull(ctx, "stream", 0), client.XInfoConsumers(ctx, "stream", "g"),
		client.XPendingExt(ctx, &redis.XPendingExtArgs{Stream: "stream", Group: "g", Start: "-", End: "+", Count: 9}),
		client.InfoMap(ctx), client.ClientInfo(ctx), client.Command(ctx), client.ConfigGet(ctx, "*"), client.FunctionStats(ctx),
		client.SlowLogGet(ctx, 9), client.MemoryUsage(ctx, "hash"),
	} {
		if result.Err() != nil {
			t.Error(result)
		}
	}
	script := redis.NewScript("return {redis.call('incr', KEYS[1]), ARGV[1]}") // The first run falls back from EVALSHA.
	return append(results, script.Run(ctx, client, []string{"n"}, "a"), script.Run(ctx, client, []string{"n"}, "b"))
}

func tourCollections(ctx context.Context, p redis.Pipeliner) {
	later := time.Unix(4_000_000_000, 0)
	p.SetArgs(ctx, "text", "ohmytext", redis.SetArgs{ExpireAt: later})
	p.ExpireTime(ctx, "text")
	p.MSet(ctx, "other", "mynewtext")
	p.LCS(ctx, &redis.LCSQuery{Key1: "text", Key2: "other", Idx: true, WithMatchLen: true})
	p.BitField(ctx, "bits", "incrby", "u8", 0, 200, "get", "i8", 0)
	p.PFAdd(ctx, "visitors", "a", "b")
	p.PFCount(ctx, "visitors")

	p.HSet(ctx, "hash", "f", "1.5")
	p.HIncrByFloat(ctx, "hash", "f", 0.25)
	p.HExpireAt(ctx, "hash", later, "f", "none")
	p.HGetAll(ctx, "hash")
	p.HRandFieldWithValues(ctx, "hash", -2)
	p.HScan(ctx, "hash", 0, "*", 100)

	p.RPush(ctx, "list", 3, 1, 2)
	p.Sort(ctx, "list", &redis.Sort{Order: "DESC"})
	p.BLMPop(ctx, time.Second, "left", 2, "none", "list")
	p.SAdd(ctx, "set", 2, 1)
	p.SMembers(ctx, "set")
	p.SMIsMember(ctx, "set", 1, 3)

	p.ZAdd(ctx, "zset", redis.Z{Score: 0.1, Member: "a"}, redis.Z{Score: 2e20, Member: "b"})
	p.ZRangeWithScores(ctx, "zset", 0, -1)
	p.ZRankWithScore(ctx, "zset", "b")
	p.ZMPop(ctx, "min", 1, "zset")
	p.BZPopMax(ctx, time.Second, "zset")

	p.GeoAdd(ctx, "geo", &redis.GeoLocation{Name: "a", Longitude: 13.36, Latitude: 38.11})
	p.GeoSearchLocation(ctx, "geo", &redis.GeoSearchLocationQuery{
		GeoSearchQuery: redis.GeoSearchQuery{Longitude: 13, Latitude: 38, Radius: 99}, WithCoord: true, WithDist: true, WithHash: true,
	})
}

func tourStreams(ctx context.Context, p redis.Pipeliner) {
	p.XGroupCreateMkStream(ctx, "stream", "g", "$")
	for range 3 {
		p.XAdd(ctx, &redis.XAddArgs{Stream: "stream", ID: "1-*", Values: []string{"f", "v"}})
	}
	p.XRead(ctx, &redis.XReadArgs{Streams: []string{"stream", "0"}, Block: time.Second})
	p.XReadGroup(ctx, &redis.XReadGroupArgs{Group: "g", Consumer: "ann", Streams: []string{"stream", ">"}, Count: 2})
	p.XAutoClaim(ctx, &redis.XAutoClaimArgs{Stream: "stream", Group: "g", Consumer: "bob", Start: "0", Count: 1})
	p.XPending(ctx, "stream", "g")
	p.XInfoGroups(ctx, "stream")
}
