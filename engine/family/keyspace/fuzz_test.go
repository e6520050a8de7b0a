package keyspace_test

import (
	"bytes"
	"slices"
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
		effects, _ := engine.Unseal(s.dump(f, seeds))
		var lines []byte
		_ = effects.Each(func(effect *engine.Effect) error {
			lines = append(append(lines, bytes.Join(slices.Delete(effect.Args, 1, 2), []byte(","))...), '\n')
			return nil
		})
		f.Add(lines)
	}
	f.Add([]byte("xadd,1-1,a,b\nxadd,2-1,a,b\n@xgroup,g,9-9,5\n@xrelease,g,1,1-1,7-7\n@xdedup,9,1,0,0\n@xreceipt,2-1,p,t\n@xtrim,0-0,1-1\n@xforget,1-1\n"))
	f.Fuzz(func(t *testing.T, lines []byte) { // As text, a change seldom breaks the framing.
		var effects engine.Effects
		for line := range bytes.Lines(lines) {
			words := bytes.Split(bytes.TrimSuffix(line, []byte("\n")), []byte(","))
			effects = effects.Append(0, string(words[0]), nil, words[1:]...)
		}
		h := enginetest.New(t)
		h.Do("set k old")
		if got := restore(t, h, "k 0 replace", effects.Seal()); got == "-ERR Bad data format" {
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
