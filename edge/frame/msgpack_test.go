package frame

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"
)

var boundaries = []int64{0, 31, 32, 127, 128, 255, 256, 65535, 65536}

func marshal(t testing.TB, value any) []byte {
	var out bytes.Buffer
	encoder := msgpack.NewEncoder(&out)
	encoder.UseCompactInts(true)
	if err := encoder.Encode(value); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestAnswersAreSpeltAsByTheLibrary(t *testing.T) {
	for _, n := range boundaries {
		for _, id := range []int64{n, math.MaxUint32 - 255 + n} {
			text, binary := strings.Repeat("a", int(n)), bytes.Repeat([]byte{0xff}, int(n)+1)
			a := Answers{Frames: Msgpack.NewEncoder()}
			a.Expect(id)
			a.Array(3)
			a.BulkString(text)
			a.Bulk(binary)
			a.Int(-n)
			if want := marshal(t, []any{"ok", id, []any{text, binary, -n}}); !bytes.Equal(a.Frames.Bytes(), want) {
				t.Errorf("%d: got %.40x, want %.40x", n, a.Frames.Bytes(), want)
			}
		}
	}
}

func FuzzCutCallAgreesWithTheDecoder(f *testing.F) {
	for _, n := range boundaries {
		message := marshal(f, []any{"call", n, []any{"set", strings.Repeat("a", int(n)), make([]byte, n)}})
		if _, _, size := CutCall(message, nil); size != len(message) {
			f.Errorf("%d: it took %d bytes of %d", n, size, len(message))
		}
		for _, end := range []int{7, 8, 9, 12, 13, 14, len(message) - 1, len(message)} {
			f.Add(message[:end])
		}
	}
	f.Add(marshal(f, []any{"call", 1, []any{}}))
	f.Add(marshal(f, []any{"call", -1, []any{"expire", "k", 5}}))
	f.Fuzz(func(t *testing.T, message []byte) {
		id, words, size := CutCall(message, nil)
		if size == 0 {
			return
		}
		same := errors.New("same")
		if err := new(Decoder).Each(message[:size], func(f *Frame) error {
			if string(f.Text()) == "call" && f.Int() == id && slices.EqualFunc(f.Command(nil), words, bytes.Equal) && f.Err() == nil && !f.More() {
				return same
			}
			return f.Err()
		}); !errors.Is(err, same) {
			t.Errorf("it read %d and %.20q, and the decoder did not: %v", id, words, err)
		}
	})
}
