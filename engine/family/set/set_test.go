package set_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
)

func TestCommands(t *testing.T) { enginetest.Suite(t) }

const (
	integers = "%d"
	words    = "member:%012d"
)

func fill(h *enginetest.Harness, format string, count int) (members []string) {
	for i := range count {
		members = append(members, fmt.Sprintf(format, i))
		h.Load("sadd s " + members[i])
	}
	return members
}

// newRecorded starts the log at once, so that the harness's replica sees what fill adds.
func newRecorded(t *testing.T) *enginetest.Harness {
	h := enginetest.New(t)
	h.Expect("scard s", "0")
	return h
}

func texts(t *testing.T, h *enginetest.Harness, line string) (members []string) {
	for _, item := range h.Run(enginetest.Args(t, line)).Items {
		members = append(members, item.Text)
	}
	return members
}

func TestEncodingsChangeAtTheirLimits(t *testing.T) {
	for _, test := range []struct {
		format              string
		count               int
		before, next, after string
	}{
		{integers, 512, "intset", "512", "hashtable"},
		{integers, 511, "intset", "9223372036854775807", "intset"},
		{integers, 127, "intset", "x", "listpack"},
		{integers, 128, "intset", "x", "hashtable"},
		{"m%d", 128, "listpack", "x", "hashtable"},
		{words, 1, "listpack", strings.Repeat("x", 2000), "hashtable"},
	} {
		h := newRecorded(t)
		members := append(fill(h, test.format, test.count), test.next)
		h.Expect("object encoding s", `"`+test.before+`"`)
		h.Expect("sadd s "+test.next, "1")
		h.Expect("object encoding s", `"`+test.after+`"`)
		h.Expect("srem s "+strings.Join(members, " "), fmt.Sprint(len(members)))
	}
}

func TestPopsAndSamplesAreDistinctMembers(t *testing.T) {
	for _, format := range []string{integers, words} {
		for _, count := range []int{50, 600} {
			h := newRecorded(t)
			members := fill(h, format, count)
			slices.Sort(members)
			var popped []string
			for _, step := range []int{1, 3, count / 2, count} {
				picked := texts(t, h, fmt.Sprint("srandmember s ", step))
				slices.Sort(picked)
				if want := min(step, count-len(popped)); len(slices.Compact(picked)) != want {
					t.Errorf("SRANDMEMBER gave %v, want %d distinct members", picked, want)
				}
				popped = append(popped, texts(t, h, fmt.Sprint("spop s ", step))...)
			}
			if slices.Sort(popped); !slices.Equal(popped, members) {
				t.Errorf("popped %v, want %v", popped, members)
			}
			h.Expect("exists s", "0")
		}
	}
}

func TestDifferenceWithManySmallSets(t *testing.T) {
	h, line := enginetest.New(t), "sdiff s"
	members := fill(h, integers, 100)
	for _, member := range members[:40] {
		h.Load("sadd k" + member + " absent " + member)
		line += " k" + member
	}
	if got := texts(t, h, line); !slices.Equal(got, members[40:]) {
		t.Errorf("got %v", got)
	}
}

func TestAlgebraAcrossBatchesAndForms(t *testing.T) {
	for _, count := range []int{70, 5000} {
		h := enginetest.New(t)
		kinds := map[[2]bool][]string{}
		for i := range count {
			member, in := fmt.Sprint(i-count/2), [2]bool{i%2 == 0, i%3 != 0}
			kinds[in] = append(kinds[in], member)
			for j, key := range []string{"a", "b"} {
				if in[j] {
					h.Load("sadd " + key + " " + member)
				}
			}
		}
		both, onlyA, onlyB := kinds[[2]bool{true, true}], kinds[[2]bool{true, false}], kinds[[2]bool{false, true}]
		for line, want := range map[string][]string{"sinter a b": both, "sdiff a b": onlyA, "sunion a b": slices.Concat(both, onlyA, onlyB)} {
			if got := texts(t, h, line); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Errorf("%s gave %d members of %d, or the wrong ones", line, len(got), len(want))
			}
		}
		h.Expect("sintercard 2 a b", fmt.Sprint(len(both)))
		h.Expect("sintercard 2 a b limit 5", "5")
	}
}

func TestUnionOfIntegersIsInOrder(t *testing.T) {
	h := enginetest.New(t)
	h.Load("sadd a -100 -9 0 20 100", "sadd b -20 -11 3 19")
	if got := strings.Join(texts(t, h, "sunion a b"), " "); got != "-100 -20 -11 -9 0 3 19 20 100" {
		t.Errorf("got %s", got)
	}
}

func TestEvents(t *testing.T) {
	h := enginetest.New(t)
	h.ExpectEvents("sadd s a b c", "sadd:s")
	h.ExpectEvents("sadd s a", "")
	h.ExpectEvents("sunionstore t s", "sunionstore:t")
	h.ExpectEvents("smove s t a", "srem:s")
	h.ExpectEvents("sdiffstore t s t", "del:t")
	h.ExpectEvents("srem s b", "srem:s")
	h.ExpectEvents("smove s t c", "srem:s del:s sadd:t")
	h.ExpectEvents("spop t", "spop:t del:t")
}

var hotCommands = []string{"sadd s member:000000000005", "sismember s member:000000000005", "sscan s 0 count 10", "srandmember s"}

func TestHotCommandsAllocateNothing(t *testing.T) {
	for _, count := range []int{10, 1000} {
		for _, format := range []string{integers, words} {
			h := enginetest.New(t)
			fill(h, format, count)
			h.ExpectNoAllocations("smembers s", "sismember s 5", "spop s")
			h.ExpectNoAllocations(hotCommands...)
		}
	}
}

func BenchmarkSet(b *testing.B) {
	for _, count := range []int{10, 1_000_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			h := enginetest.New(b)
			fill(h, words, count)
			h.Benchmark(b, hotCommands...)
		})
	}
}

func TestStoringOverAKeyDoesNotMakeItNew(t *testing.T) {
	h := enginetest.New(t)
	h.Do("sadd s a")
	created := 0
	h.Engine.Listen(engine.EventNew, func(engine.Event) { created++ })
	h.Do("sunionstore t s")
	h.Do("sinterstore t s t")
	if created != 1 {
		t.Errorf("%d new keys, want 1", created)
	}
}
