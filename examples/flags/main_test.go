package main

import (
	"strconv"
	"strings"
	"testing"

	"github.com/brinkcache/brink/test/peer"
)

func TestFlagsAreReadAtTheEdge(t *testing.T) {
	owner, ctx := peer.Embed(t, nil), t.Context()
	edge, err := startEdge(owner.WebSocketURL(), owner.Token())
	if err != nil {
		t.Fatal(err)
	}
	defer edge.Close()
	expectUsers := func(least, most int) {
		t.Helper()
		count := 0
		for user := range 1000 {
			if on, err := enabled(ctx, edge, "checkout", strconv.Itoa(user)); err != nil {
				t.Fatal(err)
			} else if on {
				count++
			}
		}
		if count < least || count > most {
			t.Errorf("%d of 1000 users have the feature, want %d to %d", count, least, most)
		}
	}
	expectUsers(0, 0)
	owner.Pipeline(ctx, []any{"HSET", "flags", "checkout", 25}, []any{"WAITEDGES", 0})
	expectUsers(200, 300)
	if info := edge.Do(ctx, "INFO", "edge").String(); !strings.Contains(info, "copies_fetched:2\r") {
		t.Errorf("each version should be fetched once:\n%s", info)
	}
	owner.Close()
	expectUsers(200, 300)
}
