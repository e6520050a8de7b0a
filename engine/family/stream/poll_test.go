package stream_test

import (
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
)

func TestEmptyPollIsSeenButChangesNothing(t *testing.T) {
	h := enginetest.New(t)
	h.Do("xgroup create s g $ mkstream")
	h.Do("xgroup createconsumer s g me")
	h.Engine.SetFollower(func(commit engine.Commit) { t.Errorf("the poll changed %q", commit.Keys) })
	h.Advance(time.Second)
	h.Expect("xreadgroup group g me streams s >", "nil")
	h.Expect("xinfo consumers s g", `[%["name" "me" "pending" 0 "idle" 0 "inactive" -1]]`)
}
