package engine_test

import (
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
)

// A primary's disk fails when it has a write that its replicas lack.
func TestRewindShowsNoWriteThatAnotherHoldKeeps(t *testing.T) {
	h := enginetest.New(t)
	log := h.Engine.Log()
	log.Subscribe(new(transcriber))
	disk, replicas := log.Hold(), log.Hold()
	run(t, h, h.Client, "set k stored")
	disk.Release(log.Last())
	stored := log.Last()
	run(t, h, h.Client, "set k lost")
	err := h.Engine.NewClient(nil).Rewind(disk, []int{0}, func(apply func(*engine.Effect) error) error {
		return engine.Effects(nil).Append(0, engine.EffectSet, []byte("k"), []byte("stored")).Each(apply)
	})
	if err != nil {
		t.Fatal(err)
	}
	reader := h.Engine.NewClient(nil)
	expect(t, "the value", run(t, h, reader, "get k"), `"stored"`)
	expect(t, "released before the replicas have it", log.Released(reader.Needs()), false)
	replicas.Release(stored)
	expect(t, "released after", log.Released(reader.Needs()), true)
}
