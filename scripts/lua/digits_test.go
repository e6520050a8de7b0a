package lua

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/brinkcache/brink/scripts/lua/number"
)

// WebAssembly and the host's short cuts read and write numbers as strconv does.
func TestNumbersAndText(t *testing.T) {
	texts := strings.Fields("- . -. 1. .5 -.5 1.2.3 1-2 --1 -0 0 00000000 1234567: /2345678 12345678: 1\xb0 9007199254740993 4503599627370497.5 0.99999999999999995 " +
		"12345678.5 -1234567.12345678 .12345678 1..2 1.2345678.9 12345678-9 1,5 1/2 -.-1")
	random := rand.New(rand.NewPCG(1, 2))
	for length := 1; length <= 19; length++ {
		texts = append(texts, strings.Repeat("9", length), "1"+strings.Repeat("0", length-1))
		for range 400 {
			digits := strconv.FormatUint(random.Uint64()|1<<63, 10)
			digits = digits[len(digits)-length:]
			point := random.IntN(length)
			texts = append(texts, digits, "-"+digits, digits[:point]+"."+digits[point:])
		}
	}
	r := newTestRuntime(t, Config{})
	script, err := r.Compile("test", []byte("local n = tonumber(...) return {n or false, n and n .. '', n and ({[n .. ''] = true})[...]}"))
	if err != nil {
		t.Fatal(err)
	}
	s, err := r.Acquire()
	if err != nil {
		t.Fatal(err)
	}
	defer s.Release()
	for _, text := range texts {
		err := s.Run(script, Limits{}, func(chunk Value) {
			got := s.Call(chunk, s.NewString(text))
			want, err := strconv.ParseFloat(text, 64)
			if err != nil {
				if s.GetInt(got, 1) != False {
					t.Errorf("%q was read as a number", text)
				}
				return
			}
			read, written := s.GetInt(got, 1).Float(), string(s.Bytes(s.GetInt(got, 2)))
			if math.Float64bits(read) != math.Float64bits(want) || written != string(number.Append(nil, want)) {
				t.Errorf("%q was read as %v and written as %q", text, read, written)
			}
			if (written == text) != (s.GetInt(got, 3) == True) {
				t.Errorf("%q as a key differs from its bytes, so its padding is wrong", written)
			}
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
