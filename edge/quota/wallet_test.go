package quota

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
)

// A bench is a wallet whose commands the test answers.
type bench struct {
	*Wallet
	start  time.Time
	asked  []string
	answer func([]int64)
	show   func(windowID []byte) // nil while it does not watch
}

var busyCall = Call{Key: []byte("k"), Limit: 10_000, WindowMillis: 5000, Cost: 1}

// newBench returns a wallet that has just asked for tokens, with a lease of 2 s.
func newBench(t *testing.T) *bench {
	b := &bench{start: time.Unix(1_700_000_000, 0)}
	b.Wallet = NewWallet(func(_ int, args [][]byte, done func([]int64)) {
		b.asked, b.answer = append(b.asked, string(bytes.Join(args, []byte(" ")))), done
	}, func(_ int, _ [][]byte, hear func([]byte)) func() {
		b.show = hear
		hear([]byte("7"))
		return func() { b.show = nil }
	})
	for i := range 2 * busyCalls {
		if asks := len(b.asked); asks != int(engine.OneIf(i >= busyCalls)) {
			t.Fatalf("%d calls made it ask %d times", i, asks)
		}
		b.Expect(0, busyCall, 2*time.Second, b.start)
	}
	return b
}

func (b *bench) spends(c Call, after time.Duration) bool {
	return b.Spend(0, c, b.start.Add(after), engine.Discard)
}

func TestGrantEndsBeforeItsWindowAndItsLease(t *testing.T) {
	for rest, end := range map[int64]time.Duration{500: 500 * time.Millisecond, 5000: 2 * time.Second} {
		b := newBench(t)
		b.answer([]int64{32, 9000, rest, 7})
		// The owner's clock may be 2% faster than the edge's.
		if !b.spends(busyCall, end*9/10) || b.spends(busyCall, end*98/100) {
			t.Errorf("a grant with %d ms of its window left does not end just before %v", rest, end)
		}
	}
}

func TestTokensServeOnlyTheirLimitAndRunOut(t *testing.T) {
	b, lowered, dear := newBench(t), busyCall, busyCall
	lowered.Limit, dear.Cost = 10, 31
	b.answer([]int64{32, 9000, 5000, 7})
	got := []bool{b.spends(lowered, 0), b.spends(dear, 0), b.spends(dear, 0), b.spends(busyCall, 0), b.spends(busyCall, 0)}
	if want := []bool{false, true, false, true, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestUnusedTokensAreDiscardedAndGivenBackOnce(t *testing.T) {
	b := newBench(t)
	b.answer([]int64{32, 9000, 5000, 7})
	b.spends(busyCall, 0)
	for turn := range time.Duration(4) {
		b.Tick(b.start.Add(turn * period))
	}
	if want := []string{"quotalease k 10000 5000 32", "quotareturn k 7 31"}; !slices.Equal(b.asked, want) || b.spends(busyCall, time.Second) || b.show != nil {
		t.Errorf("it asked %q, or kept the tokens or the watch", b.asked)
	}
}

func TestTokensEndWithTheirKey(t *testing.T) {
	for _, shown := range [][]byte{{}, []byte("8"), nil} {
		b := newBench(t)
		b.answer([]int64{32, 9000, 5000, 7})
		before := b.spends(busyCall, 0)
		if b.show(shown); !before || b.spends(busyCall, 0) {
			t.Errorf("the key showed %q, and the tokens did not end just then", shown)
		}
	}
}
