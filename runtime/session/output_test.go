package session

import (
	"log/slog"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/settings"
)

func TestALongReplyStepsAsideInAnyDoor(t *testing.T) {
	turns := 0
	e := engine.New(engine.Config{Clock: time.Now, Spaces: 1, StepAside: func() { turns++ }})
	defer e.Close()
	live, err := settings.NewLive(new(settings.Default()))
	if err != nil {
		t.Fatal(err)
	}
	out := output{Reply: engine.Discard, session: &Session{hub: NewHub(e, live, slog.New(slog.DiscardHandler))}}
	const stints = 10
	for range stints {
		for range lookBytes/stringOverhead + 2 {
			out.BulkString("")
		}
		time.Sleep(2 * replyStint)
	}
	if turns != stints-1 {
		t.Errorf("it stepped aside %d times between %d stints", turns, stints)
	}
}
