package bitmap_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
)

func TestSuite(t *testing.T) { enginetest.Suite(t) }

var hotCommands = []string{
	"setbit big 999999 1", "setbit small 9 1", "getbit big 5000", "bitfield small incrby u8 0 1 get u4 0",
	"bitcount small", "bitcount big", "bitpos big 1", "bitop and both small small",
}

func TestHotCommandsDoNotAllocate(t *testing.T) {
	enginetest.New(t).ExpectNoAllocations(hotCommands...)
}

func BenchmarkCommands(b *testing.B) {
	enginetest.New(b).Benchmark(b, append(hotCommands, "bitop and both big big")...)
}

func TestSearchesAgreeWithAStringOfDigits(t *testing.T) {
	const length = 1600
	h, random := enginetest.New(t), rand.New(rand.NewPCG(1, 1))
	for digit, background := range []string{`\x00`, `\xff`} {
		h.Load(`set k "` + strings.Repeat(background, length/8) + `"`)
		model := []byte(strings.Repeat(fmt.Sprint(digit), length))
		for range 300 {
			at, bit := random.IntN(length), random.IntN(2)
			h.Expect(fmt.Sprint("setbit k ", at, bit), string(model[at]))
			model[at] = byte('0' + bit)

			start := random.IntN(length)
			stop := start + random.IntN(length-start)
			part := string(model[start : stop+1])
			h.Expect(fmt.Sprint("bitcount k ", start, stop, " bit"), fmt.Sprint(strings.Count(part, "1")))
			position := strings.Index(part, fmt.Sprint(bit))
			if position >= 0 {
				position += start
			}
			h.Expect(fmt.Sprint("bitpos k ", bit, start, stop, " bit"), fmt.Sprint(position))
		}
	}
}

func TestBitOpRefusesHugeWork(t *testing.T) {
	h := enginetest.New(t)
	h.Load("setrange k 1000000 x")
	call := h.Call("bitop or result" + strings.Repeat(" k", 9000))
	var out resp.Writer
	if h.Client.Run(call, &out); !strings.HasPrefix(string(out.Buffer), "-ERR BITOP would read more than 8 GB") {
		t.Errorf("got %q", out.Buffer)
	}
}

func TestBitFieldRaisesAnEventOnlyForAWriteThatSucceeds(t *testing.T) {
	h := enginetest.New(t)
	h.ExpectEvents("bitfield k overflow fail incrby u2 0 9 get u2 0", "")
	h.ExpectEvents("bitfield k set u2 8 0", "setbit:k")
	h.ExpectEvents("bitfield k set u2 8 0", "")
}
