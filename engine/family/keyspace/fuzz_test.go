package keyspace_test

import (
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
)

// uses read and change all the parts of a value of each type.
var uses = []string{
	"append k x", "pfcount k", "pfadd k a", "lrange k 0 -1", "lpop k", "smembers k", "srem k 0", "zrange k 0 -1", "zpopmin k",
	"hgetall k", "hpersist k fields 1 1", "xinfo stream k full", "xpending k g", "xautoclaim k g d 0 0", "xreadgroup group g c streams k 0",
	"xreadgroup group g c streams k >", "xadd k * a b", "xtrim k maxlen 1", "xinfo groups k", "copy k copied",
}

// A payload with a right checksum is refused, or makes a key like any other. The harness checks
// that a refusal changes nothing, and that each write can be undone, replayed and exported.
func FuzzRestore(f *testing.F) {
	seeds := enginetest.New(f)
	for _, s := range append(samples(3), sample{make: []string{"pfadd KEY a b c"}}) {
		effects, err := engine.Unseal(s.dump(f, seeds))
		if err != nil {
			f.Fatal(err)
		}
		f.Add([]byte(effects))
	}
	f.Fuzz(func(t *testing.T, effects []byte) {
		h := enginetest.New(t)
		h.Do("set k old")
		if got := restore(t, h, "k 0 replace", engine.Effects(effects).Seal()); got == "-ERR Bad data format" {
			return
		} else if got != "+OK" {
			t.Fatal(got)
		}
		for _, line := range uses {
			h.Do(line)
		}
		h.Advance(time.Hour)
		h.Sweep()
	})
}
