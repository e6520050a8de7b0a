package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
)

type transcriber struct{ strings.Builder }

func (c *transcriber) Committed(batch engine.Batch) {
	fmt.Fprintf(c, "%d:", batch.Position)
	_ = batch.Effects.Each(func(effect *engine.Effect) error {
		fmt.Fprintf(c, " %s", effect.Args)
		return nil
	})
	c.WriteString("\n")
}

func TestLogHasOneBatchOfEffectsForEachTransaction(t *testing.T) {
	h := enginetest.New(t)
	run(t, h, h.Client, "set unrecorded 1")
	var log transcriber
	h.Engine.Log().Subscribe(&log)
	run(t, h, h.Client, "set k 1 px 100")
	run(t, h, h.Client, "get k")
	multi(t, h, h.Client, "incr k;set other v")
	h.Advance(time.Second)
	h.Sweep()
	h.Engine.Log().Unsubscribe(&log)
	run(t, h, h.Client, "set unrecorded 2")
	expect(t, "the log", log.String(), `1: [@set k 1 1700000000100]
2: [@set k 2 1700000000100] [@set other v]
3: [@del k]
`)
}

func TestGateHoldsReadsOfUnreleasedWrites(t *testing.T) {
	h := enginetest.New(t)
	log, reader := h.Engine.Log(), h.Engine.NewClient(nil)
	log.Subscribe(new(transcriber))
	disk, replica := log.Hold(), log.Hold()
	run(t, h, h.Client, "set a 1")

	run(t, h, reader, "get b")
	expect(t, "a read of another shard is released", log.Released(reader.Needs()), true)
	run(t, h, reader, "get a")
	disk.Release(1)
	expect(t, "released by one holder of two", log.Released(reader.Needs()), false)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	expect(t, "a cancelled wait fails", errors.Is(log.Await(cancelled, reader.Needs()), context.Canceled), true)
	go replica.Drop()
	expect(t, "the wait", log.Await(t.Context(), reader.Needs()), nil)
}

func TestDamagedEffectsAreRefused(t *testing.T) {
	h := enginetest.New(t)
	whole := engine.Effects{}.Append(0, engine.EffectSet, []byte("key"), []byte("value"))
	damaged := []engine.Effects{
		engine.Effects{}.Append(enginetest.Spaces, engine.EffectSet, []byte("key"), []byte("value")),
		engine.Effects{}.Append(0, "nonsense", []byte("key")),
		engine.Effects{}.Append(0, "get", []byte("key")),
		engine.Effects{}.Append(0, engine.EffectSet, []byte("key")),
	}
	for length := 1; length < len(whole); length++ {
		damaged = append(damaged, whole[:length])
	}
	for _, effects := range damaged {
		if h.Client.Replay(effects) == nil {
			t.Errorf("%q was accepted", effects)
		}
	}
	h.Expect("get key", "nil")
	h.Expect("@set key value", "-ERR unknown command '@set', with args beginning with: 'key' 'value' ")
}
