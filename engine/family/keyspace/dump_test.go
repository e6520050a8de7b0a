package keyspace_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
)

// A sample makes a value at a key, and reads all of it.
type sample struct {
	make []string
	read string
}

func samples(size int) []sample {
	var pairs strings.Builder
	for i := range size {
		fmt.Fprintf(&pairs, " %d m%d", i, i)
	}
	return []sample{
		{[]string{"set KEY '" + pairs.String() + "'"}, "get KEY"},
		{[]string{"rpush KEY" + pairs.String()}, "lrange KEY 0 -1"},
		{[]string{"sadd KEY" + pairs.String()}, "sort_ro KEY alpha"},
		{[]string{"zadd KEY" + pairs.String()}, "zrange KEY 0 -1 withscores"},
		{[]string{"hset KEY" + pairs.String(), "hexpire KEY 500 fields 1 1"}, "httl KEY fields 3 0 1 none"},
		{
			[]string{"xadd KEY 1-1" + pairs.String(), "xadd KEY 2-1 a b", "xgroup create KEY g 0", "xreadgroup group g c count 1 streams KEY >"},
			"xinfo stream KEY full",
		},
	}
}

func on(key, line string) string { return strings.Replace(line, "KEY", key, 1) }

// dump makes the sample at the key "source", and returns its payload.
func (s sample) dump(t testing.TB, h *enginetest.Harness) []byte {
	h.Do("flushall")
	for _, line := range s.make {
		h.Do(on("source", line))
	}
	return []byte(h.Run(enginetest.Args(t, "dump source")).Text)
}

// restore runs a line with the payload as its third argument.
func restore(t *testing.T, h *enginetest.Harness, line string, payload []byte) string {
	t.Helper()
	return h.Run(slices.Insert(enginetest.Args(t, "restore "+line), 3, payload)).String()
}

func TestEveryTypeIsRestoredAndCopied(t *testing.T) {
	h := enginetest.New(t)
	for _, s := range slices.Concat(samples(2), samples(1000)) {
		if got := restore(t, h, "restored 0", s.dump(t, h)); got != "+OK" {
			t.Fatalf("%s: %s", s.read, got)
		}
		h.Expect("copy source copied", "1")
		want := h.Do(on("source", s.read))
		if len(want) < 10 || want[0] == '-' {
			t.Fatalf("%s: %s", s.read, want)
		}
		h.Expect("del source", "1")
		h.Expect(on("restored", s.read), want)
		h.Expect(on("copied", s.read), want)
	}
}

// A script is stopped by its overhead, which includes what it adds to a full space.
func TestARestoredValueIsCountedOnce(t *testing.T) {
	for _, s := range samples(4000) {
		h := enginetest.New(t)
		call := h.Call("restore restored 0 payload")
		call.Args[3] = s.dump(t, h)
		_ = h.Client.Do((*engine.Plan).AllSpaces, func(tx *engine.Tx) error {
			defer tx.Rollback(tx.Savepoint())
			if err := tx.Invoke(call, engine.Discard); err != nil {
				t.Fatal(err)
			}
			h.Engine.SetLimits(engine.Limits{Shared: 1})
			k, before := tx.Open(call.Args[1]), tx.Overhead()
			k.SetDeadline(h.Now.Add(time.Hour).UnixMilli())
			if after := tx.Overhead(); before < k.Size() || k.Object() != nil && after > before+1000 {
				t.Errorf("%s: %d bytes were counted as %d, and as %d with a deadline", s.read, k.Size(), before, after)
			}
			return nil
		})
	}
}

func TestRestoreOptions(t *testing.T) {
	h := enginetest.New(t)
	payload := samples(1)[0].dump(t, h)
	for _, c := range []struct{ line, reply, ttl string }{
		{"k 5000", "+OK", "5000"},
		{"k 0", "-BUSYKEY Target key name already exists.", "5000"},
		{"k -1 replace", "-ERR Invalid TTL value, must be >= 0", "5000"},
		{"k 9223372036854775807 replace", "-ERR invalid expire time in 'restore' command", "5000"},
		{"k 0 replace idletime -1", "-ERR Invalid IDLETIME value, must be >= 0", "5000"},
		{"k 0 replace freq 256", "-ERR Invalid FREQ value, must be >= 0 and <= 255", "5000"},
		{"k 0 replace freq 1 idletime 1", "-ERR syntax error", "5000"},
		{"k 1700000000007 replace absttl", "+OK", "7"},
		{"k 1 replace absttl", "+OK", "-2"},
		{"k 0 idletime 3600", "+OK", "-1"},
	} {
		if got := restore(t, h, c.line, payload); got != c.reply {
			t.Errorf("%s: got %s, want %s", c.line, got, c.reply)
		}
		h.Expect("pttl k", c.ttl)
	}
	h.Expect("object idletime k", "3600")
}

func TestRestoredFieldsExpire(t *testing.T) {
	h := enginetest.New(t)
	payload := sample{make: []string{"hset KEY a 1 b 2", "hexpire KEY 1 fields 1 a"}}.dump(t, h)
	h.Advance(time.Minute)
	restore(t, h, "k 0", payload)
	h.Expect("hkeys k", `["b"]`)
}

func TestBadPayloadsChangeNothing(t *testing.T) {
	h := enginetest.New(t)
	good := samples(1)[0].dump(t, h)
	flipped := slices.Clone(good)
	flipped[len(flipped)/2]++
	var none engine.Effects
	element := []byte("x")
	const damaged, bad = "-ERR DUMP payload version or checksum are wrong", "-ERR Bad data format"
	h.Expect("set k old", "+OK")
	for name, c := range map[string]struct {
		payload []byte
		want    string
	}{
		"Redis's": {
			[]byte("\x00\xc0\n\t\x00\xbem\x06\x89Z(\x00\n"),
			damaged + ": it is not in Brink's format, and RESTORE takes only what Brink's DUMP gives",
		},
		"cut short":       {good[:len(good)-1], damaged},
		"flipped":         {flipped, damaged},
		"empty":           {none.Seal(), bad},
		"half an effect":  {none.Append(0, "rpush", nil, element)[:5].Seal(), bad},
		"two types":       {none.Append(0, "rpush", nil, element).Append(0, "sadd", nil, element).Seal(), bad},
		"unknown effect":  {none.Append(0, "@what", nil).Seal(), bad},
		"keyless effect":  {none.Append(0, "rpush", nil, element).AppendKeyless(0, "@flush").Seal(), bad},
		"disguised flush": {none.Append(0, "rpush", nil, element).Append(0, "@flush", nil).Seal(), bad},
		"other command":   {none.Append(0, "setrange", nil, []byte("500000000"), element).Seal(), bad},
	} {
		if got := restore(t, h, "k 0 replace", c.payload); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
		h.Expect("get k", `"old"`)
	}
}

func TestAPayloadWritesOnlyItsOwnKey(t *testing.T) {
	h := enginetest.New(t)
	payload := engine.Effects{}.Append(3, engine.EffectSet, []byte("other"), []byte("v"), []byte("1")).Seal()
	restore(t, h, "k 0", payload)
	h.Expect("keys *", `["k"]`)
	h.Expect("ttl k", "-1")
	if keys := h.Engine.Space(3).Usage().Keys; keys != 0 {
		t.Errorf("space 3 has %d keys", keys)
	}
}

// The harness checks that a refusal leaves the key alone, and that what is accepted can be replayed and exported.
func TestAlteredPayloadsAreRefusedOrSound(t *testing.T) {
	h, random := enginetest.New(t), rand.New(rand.NewPCG(1, 1))
	for _, s := range samples(3) {
		effects, err := engine.Unseal(s.dump(t, h))
		if err != nil {
			t.Fatal(err)
		}
		for range 500 {
			altered := slices.Clone(effects)
			altered[random.IntN(len(altered))] = "\x00\x01\x03\xff-0129"[random.IntN(9)]
			if got := restore(t, h, "k 0 replace", altered.Seal()); got != "+OK" && got != "-ERR Bad data format" {
				t.Fatalf("%q: %s", altered, got)
			}
			h.Do(on("k", s.read))
		}
	}
}
