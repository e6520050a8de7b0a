package list

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
)

// withList runs body on a list that starts missing.
func withList(t *testing.T, body func(*engine.Tx, list)) {
	e := engine.New(engine.Config{Clock: time.Now, Spaces: 1, Families: []engine.Family{Family()}})
	t.Cleanup(e.Close)
	_ = e.NewClient(nil).Do((*engine.Plan).AllSpaces, func(tx *engine.Tx) error {
		body(tx, listOf(tx.Open([]byte("l"))))
		return nil
	})
}

// gathered is a Reply of strings alone.
type gathered struct {
	engine.Reply
	elements [][]byte
}

func (g *gathered) Bulk(element []byte) { g.elements = append(g.elements, bytes.Clone(element)) }

// compareSearches looks from each side, as far as an index, for the element there.
func compareSearches(t *testing.T, l list, model [][]byte, index int) {
	t.Helper()
	var want []int
	for i, element := range model {
		if bytes.Equal(element, model[index]) {
			want = append(want, i)
		}
	}
	before := l.find(nil, l.at(index), search{rank: 1, maxLen: int64(index + 1)})
	after := l.find(nil, model[index], search{rank: -1, maxLen: int64(l.length - index)})
	if slices.Reverse(after); len(after) == 0 || !slices.Equal(append(before, after[1:]...), want) {
		t.Fatalf("the element at %d was found at %d and %d, want %d", index, before, after, want)
	}
}

func compare(t *testing.T, l list, model [][]byte) {
	t.Helper()
	if l.length != len(model) || !slices.EqualFunc(slices.Collect(All(l.key)), model, bytes.Equal) {
		t.Fatalf("the list of %d differs from the model of %d", l.length, len(model))
	}
	var replied gathered
	l.replyBackwards(0, &replied)
	slices.Reverse(replied.elements)
	third := l.length / 3
	l.reply(third, l.length, &replied)
	if !slices.EqualFunc(replied.elements, slices.Concat(model, model[third:]), bytes.Equal) {
		t.Fatal("the replies differ from the model")
	}
	for _, index := range []int{l.length - 1, l.length - 3, l.length / 2} {
		if index >= 0 && index < l.length {
			compareSearches(t, l, model, index)
		}
	}
	if c := l.chain; c != nil {
		held := 0
		for _, ch := range c.buffer {
			held += cap(ch.data)
		}
		if c.bytes != held || held != bytesOf(c.chunks) {
			t.Fatalf("the chain counts %d bytes, holds %d and uses %d", c.bytes, held, bytesOf(c.chunks))
		}
	}
}

func randomSplice(random *rand.Rand, l *list, model [][]byte) [][]byte {
	few := func() int { return random.IntN([]int{2, 2, 2, 4, 300}[random.IntN(5)]) }
	drop := min(few(), len(model))
	first := []int{0, len(model) - drop, random.IntN(len(model) - drop + 1)}[random.IntN(3)]
	elements := make([][]byte, few())
	integers, shift := random.IntN(2) == 0, random.IntN(64)
	for i := range elements {
		if elements[i] = strconv.AppendInt(nil, int64(random.Uint64())>>shift, 10); integers {
			continue
		}
		elements[i] = strconv.AppendInt(nil, random.Int64N(1000), 10)[1:]
		if random.IntN(60) == 0 {
			elements[i] = bytes.Repeat([]byte{byte(i)}, []int{200, 1500, maxChunkBytes - 4}[random.IntN(3)]+random.IntN(8))
		}
	}
	l.splice(first, first+drop, elements)
	return slices.Replace(model, first, first+drop, elements...)
}

func TestSplicesAgreeWithSlice(t *testing.T) {
	for seed := range uint64(8) {
		if seed > 0 && testing.Short() {
			break
		}
		withList(t, func(tx *engine.Tx, l list) {
			random := rand.New(rand.NewPCG(seed, 0))
			var model [][]byte
			for range 800 {
				model = randomSplice(random, &l, model)
				mark, undone := tx.Savepoint(), slices.Clone(model)
				for range random.IntN(6) {
					undone = randomSplice(random, &l, undone)
				}
				compare(t, l, undone)
				tx.Rollback(mark)
				l = listOf(l.key)
				compare(t, l, model)
			}
		})
	}
}

func TestChainStaysCompact(t *testing.T) {
	const count, size = 20_000, 20
	element := [][]byte{make([]byte, size)}
	withList(t, func(_ *engine.Tx, l list) {
		expectCompact := func(after string, slack float64) {
			if perElement := float64(l.chain.Size()) / float64(l.length); perElement > slack*size {
				t.Errorf("after %s, an element of %d bytes takes %.1f", after, size, perElement)
			}
		}
		for range count {
			l.push(left, element)
		}
		expectCompact("pushes", 1.2)
		for range 5 * count {
			l.push(right, element)
			l.drop(left, 1)
		}
		expectCompact("use as a queue", 1.2)
		for l.length > count/10 {
			index := l.length * 7919 % (l.length - 13)
			l.splice(index, index+1, nil)
		}
		expectCompact("removals throughout", 1.9)
	})
}

func TestIntegersTakeLessThanTheirDigits(t *testing.T) {
	withList(t, func(_ *engine.Tx, l list) {
		var model [][]byte
		for i := range int64(20_000) {
			model = append(model, strconv.AppendInt(nil, 1e12+i*7919%1e6, 10))
			l.push(right, model[i:])
		}
		compare(t, l, model)
		if got := l.at(12_345); !bytes.Equal(got, model[12_345]) {
			t.Errorf("element = %s, want %s", got, model[12_345])
		}
		if each := float64(l.chain.Size()) / float64(l.length); each > 4.5 {
			t.Errorf("an integer takes %.1f bytes", each)
		}
	})
}

func TestElementsThatStartAlikeShareTheirStem(t *testing.T) {
	for _, stem := range []string{`{"job":"resize","id":`, strings.Repeat("x", 125)} {
		withList(t, func(tx *engine.Tx, l list) {
			var model [][]byte
			for i := range int64(30_000) {
				model = append(model, strconv.AppendInt([]byte(stem), i*7919%1e4, 10))
				l.push(right, model[i:])
			}
			compare(t, l, model)
			if got := l.at(12_345); !bytes.Equal(got, model[12_345]) {
				t.Errorf("element = %s, want %s", got, model[12_345])
			}
			if each := l.chain.Size() / l.length; each > len(stem)/2 {
				t.Errorf("an element takes %d bytes", each)
			}
			random := rand.New(rand.NewPCG(1, 2))
			mark, edited := tx.Savepoint(), slices.Clone(model)
			for range 300 {
				edited = randomSplice(random, &l, edited)
			}
			compare(t, l, edited)
			tx.Rollback(mark)
			compare(t, listOf(l.key), model)
		})
	}
}
