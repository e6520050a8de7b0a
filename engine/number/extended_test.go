package number

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

func sum(t *testing.T, a, b string) Extended {
	t.Helper()
	x, okX := ParseExtended([]byte(a))
	y, okY := ParseExtended([]byte(b))
	if !okX || !okY {
		t.Fatalf("%q or %q was refused", a, b)
	}
	return x.Add(y)
}

func TestExtendedSums(t *testing.T) {
	for _, c := range [][3]string{
		{"0.1", "0.2", "0.3"},
		{"1000", "0.1", "1000.09999999999999998"},
		{"5.0e3", "2.0e2", "5200"},
		{"1", "-1", "0"},
		{"-0", "-1e-30", "0"},
		{"0x1p3", ".5", "8.5"},
		{"+5.", "010", "15"},
		{"0e99999999999999999999", "1e-4940", "0"},
		{"0.999999999999999999", "0", "1"},
		{"18446744073709551615", "1", "18446744073709551616"},
		{"1e30", "0", "1000000000000000000024696061952"},
	} {
		if got := string(sum(t, c[0], c[1]).Append(nil)); got != c[2] {
			t.Errorf("%s + %s = %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestExtendedLimits(t *testing.T) {
	for _, c := range [][2]string{{"inf", "1"}, {"-Infinity", "inf"}, {"1e4932", "1e4932"}} {
		if sum(t, c[0], c[1]).Finite() {
			t.Errorf("%s + %s is finite", c[0], c[1])
		}
	}
	for _, text := range []string{
		"", "-", ".", "nan", " 1", "1 ", "1e", "1..2", "1/2", "1_0", "0b1", "--1",
		"1.2e4932", "1e-5000", "1e999999999", "1e99999999999999999999", strings.Repeat("0", maxExtendedText+1),
	} {
		if _, ok := ParseExtended([]byte(text)); ok {
			t.Errorf("%.30q was accepted", text)
		}
	}
}

func TestExtendedAgreesWithBigFloat(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	digits := func(most int) string {
		return fmt.Sprintf("%019d%019d", random.Uint64N(1e19), random.Uint64N(1e19))[:1+random.IntN(most)]
	}
	draw := func() (string, *big.Float) {
		text := []string{"", "-"}[random.IntN(2)] + digits(22)
		if random.IntN(3) > 0 {
			text += "." + digits(22)
		}
		if random.IntN(4) == 0 {
			text += fmt.Sprint("e", random.IntN(80)-60)
		}
		exact, _ := new(big.Rat).SetString(text)
		return text, new(big.Float).SetPrec(64).SetRat(exact)
	}
	for range 50_000 {
		a, x := draw()
		b, y := draw()
		if got, want := sum(t, a, "0").Compare(sum(t, b, "0")), x.Cmp(y); got != want {
			t.Fatalf("comparing %s with %s gives %d, want %d", a, b, got, want)
		}
		want := strings.TrimSuffix(strings.TrimRight(x.Add(x, y).Text('f', printedDecimals), "0"), ".")
		if want == "-0" {
			want = "0"
		}
		if got := string(sum(t, a, b).Append(nil)); got != want {
			t.Fatalf("%s + %s = %s, want %s", a, b, got, want)
		}
	}
}
