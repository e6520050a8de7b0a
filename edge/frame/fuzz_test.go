package frame

import (
	"bytes"
	"runtime"
	"testing"
)

// recode writes each value of a message's frames as a frame of its own.
func recode(from, to Format, message []byte) ([]byte, error) {
	out := to.NewEncoder()
	err := (&Decoder{Format: from}).Each(message, func(f *Frame) error {
		for f.More() {
			out.Array(1)
			f.Play(out)
		}
		return f.Err()
	})
	return out.Bytes(), err
}

// Decoding takes memory in proportion to the message, and its values survive being sent on.
func FuzzRelay(f *testing.F) {
	for _, format := range []Format{Msgpack, JSON, Exact} {
		out := format.NewEncoder()
		writeEveryType(out)
		f.Add(format == JSON, out.Bytes())
	}
	f.Add(false, []byte("\x91\xdd\x7f\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, isJSON bool, message []byte) {
		format := map[bool]Format{false: Msgpack, true: JSON}[isJSON]
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		once, err := recode(format, Exact, message)
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > uint64(1<<20+200*len(message)) {
			t.Errorf("%d bytes took %d", len(message), after.TotalAlloc-before.TotalAlloc)
		}
		if err != nil {
			return
		}
		if twice, err := recode(Exact, Exact, once); err != nil || !bytes.Equal(once, twice) {
			t.Errorf("%q became %q, %v", once, twice, err)
		}
	})
}
