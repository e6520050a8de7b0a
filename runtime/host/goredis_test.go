package host_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/runtime/internal/nodetest"
)

func TestGoRedis(t *testing.T) {
	for _, protocol := range []int{2, 3} {
		t.Run(fmt.Sprint("RESP", protocol), func(t *testing.T) {
			ctx, node := t.Context(), nodetest.Start(t, "token sesame")
			client := redis.NewClient(&redis.Options{Addr: node.Addr(), Password: "sesame", DB: 3, Protocol: protocol, ClientName: "app"})
			defer client.Close()
			check := func(what string, ok bool, err error) {
				t.Helper()
				if !ok || err != nil {
					t.Fatalf("%s: right answer = %v, error = %v", what, ok, err)
				}
			}

			replies, err := client.TxPipelined(ctx, func(p redis.Pipeliner) error {
				p.Set(ctx, "n", 41, time.Hour)
				return p.Incr(ctx, "n").Err()
			})
			check("MULTI", err == nil && replies[1].(*redis.IntCmd).Val() == 42, err)

			err = client.Watch(ctx, func(tx *redis.Tx) error {
				client.Incr(ctx, "n")
				_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Del(ctx, "n").Err() })
				return err
			}, "n")
			check("WATCH", errors.Is(err, redis.TxFailedErr), nil)

			subscription := client.Subscribe(ctx, "news")
			defer subscription.Close()
			_, err = subscription.Receive(ctx)
			check("SUBSCRIBE", client.Publish(ctx, "news", "hello").Val() == 1, err)
			message, err := subscription.ReceiveMessage(ctx)
			check("message", err == nil && message.Payload == "hello", err)

			info, err := client.ClientInfo(ctx).Result()
			check("CLIENT INFO", err == nil && info.Name == "app" && info.DB == 3 && info.Resp == protocol, err)
			commands, err := client.Command(ctx).Result()
			check("COMMAND", err == nil && commands["get"].ReadOnly && commands["mset"].StepCount == 2, err)
			now, err := client.Time(ctx).Result()
			check("TIME", time.Since(now).Abs() < time.Hour, err)
		})
	}
}
