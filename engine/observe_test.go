package engine_test

import (
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
)

type hearer struct{ heard int }

func (h *hearer) KeyChanged(engine.Change) { h.heard++ }

func TestEachOfManyObserversHearsOnce(t *testing.T) {
	client, hearers := engine.New(engine.Config{Clock: time.Now, Spaces: 1}).NewClient(nil), make([]hearer, 100)
	defer client.Close()
	name := []byte("k")
	client.WithKey(0, name, func(k *engine.Key) {
		for i := range hearers {
			k.Observe(&hearers[i])
		}
		for i := range hearers {
			if i%3 == 0 {
				k.Unobserve(&hearers[i])
			} else if k.Observe(&hearers[i]) {
				t.Errorf("observer %d was new twice", i)
			}
		}
	})
	for range 2 {
		client.WithKey(0, name, func(k *engine.Key) { k.Splice(engine.TypeString, 0, 0, 1) })
	}
	for i, h := range hearers {
		if want := min(i%3, 1); h.heard != want {
			t.Errorf("observer %d heard %d times, want %d", i, h.heard, want)
		}
	}
}
