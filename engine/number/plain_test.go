package number

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestPlainNumbersReadAsStrconvReadsThem(t *testing.T) {
	const alphabet = "00123456789999.-"
	random := rand.New(rand.NewPCG(1, 2))
	for range 200_000 {
		text := make([]byte, random.IntN(22))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		want, err := strconv.ParseFloat(string(text), 64)
		if got, ok := ParseFloat(text); ok != (err == nil) || ok && math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%q reads as %v, %v; want %v, %v", text, got, ok, want, err)
		}
	}
}
