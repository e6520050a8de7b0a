package main

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/brinkcache/brink/edge/client"
	"github.com/brinkcache/brink/test/peer"
)

func TestJobsAreRetriedAndThenSetAside(t *testing.T) {
	owner := peer.Embed(t, nil)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	node, err := client.Dial(ctx, peer.Embed(t, owner).WebSocketURL(), client.Options{Token: owner.Token()})
	if err != nil {
		t.Fatal(err)
	}
	defer node.Close()
	for _, job := range []string{"orphaned", "good", "flaky", "hopeless"} {
		owner.Do(ctx, "XADD", stream, "*", "kind", job)
	}
	owner.Do(ctx, "XGROUP", "CREATE", stream, group, 0)
	owner.Do(ctx, "XREADGROUP", "GROUP", group, "dead", "COUNT", 1, "STREAMS", stream, ">")

	attempts := map[string]int{}
	w := worker{node: node, name: "test", retryAfter: 20 * time.Millisecond, handle: func(fields []string) error {
		kind := fields[1]
		if attempts[kind]++; kind == "hopeless" || kind == "flaky" && attempts[kind] == 1 {
			return errors.New("it broke")
		}
		return nil
	}}
	go func() {
		defer stop()
		for entry := range node.Follow(ctx, setAside, "0") {
			if entry.Fields[1] == "hopeless" {
				return
			}
		}
	}()
	w.run(ctx)
	if got := fmt.Sprint(attempts, owner.Do(t.Context(), "XPENDING", stream, group, "-", "+", 9)); got != "map[flaky:2 good:1 hopeless:3 orphaned:1] []" {
		t.Errorf("attempts and pending jobs: %s", got)
	}
}
