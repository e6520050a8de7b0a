package number

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestTextRoundTrip(t *testing.T) {
	for text, f := range map[string]float64{
		"0": 0, "-0": math.Copysign(0, -1), "-17": -17, "0.1": 0.1, "99999999999999": 99999999999999, "1e+14": 1e14,
		"0.0001": 1e-4, "1e-05": 1e-5, "-1.5e+300": -1.5e300, "inf": math.Inf(1), "-inf": math.Inf(-1),
		"nan": math.Float64frombits(0x7FF8 << 48), "-nan": math.Float64frombits(0xFFF8 << 48),
	} {
		if got := string(Append(nil, f)); got != text {
			t.Errorf("Append(%v) = %s, want %s", f, got, text)
		}
		if got, ok := Parse([]byte(text)); !ok || math.Float64bits(got) != math.Float64bits(f) {
			t.Errorf("Parse(%s) = %v, %v", text, got, ok)
		}
	}
}

func TestFractionsPrintAsInStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for exponent := -4; exponent <= 15; exponent++ {
		power := math.Pow10(exponent)
		values := []float64{power, math.Nextafter(power, 0), math.Nextafter(power, 1e99), power * (1 - 5e-15), power * (1 - 1e-14), power + 0.5}
		for range 1000 {
			values = append(values, power*random.Float64(), -math.Round(power*random.Float64()*64)/64)
		}
		for i, f := range values {
			if got, want := string(Append(nil, f)), strconv.FormatFloat(f, 'g', digits, 64); got != want {
				t.Fatalf("Append(%v) = %s, want %s", f, got, want)
			}
			if got, want := string(AppendFixed(nil, math.Abs(f), i%18)), strconv.FormatFloat(math.Abs(f), 'f', i%18, 64); got != want {
				t.Fatalf("AppendFixed(%v, %d) = %s, want %s", f, i%18, got, want)
			}
		}
	}
}

func TestParseFollowsC(t *testing.T) {
	for text, want := range map[string]float64{"\t1\n": 1, "0x.8": 0.5, "0X1p4": 16, "-0xA": -10, "007": 7, "1\x00x": 1, "Infinity": math.Inf(1)} {
		if got, ok := Parse([]byte(text)); !ok || got != want {
			t.Errorf("Parse(%q) = %v, %v; want %v", text, got, ok, want)
		}
	}
	for _, text := range []string{"", "-", "+-1", "0x_1", "0b1", "1e+", "e1", "in", "1,5"} {
		if got, ok := Parse([]byte(text)); ok {
			t.Errorf("Parse(%q) = %v", text, got)
		}
	}
}
