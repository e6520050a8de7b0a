package number

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestParseInt(t *testing.T) {
	for text, want := range map[string]int64{"0": 0, "-7": -7, "9223372036854775807": math.MaxInt64, "-9223372036854775808": math.MinInt64} {
		if got, ok := ParseInt([]byte(text)); !ok || got != want {
			t.Errorf("%q gives %d, %t", text, got, ok)
		}
	}
	for _, text := range []string{"", "-", "-0", "01", "+1", " 1", "1 ", "1.0", "1e3", "9223372036854775808", "-9223372036854775809", "18446744073709551617"} {
		if _, ok := ParseInt([]byte(text)); ok {
			t.Errorf("%q was accepted", text)
		}
	}
}

// The wanted texts are what Valkey's ZSCORE gives.
func TestFloatsReadAndWrite(t *testing.T) {
	for text, want := range map[string]string{
		"3.0":                    "3",
		"+.5":                    "0.5",
		"5.":                     "5",
		"007":                    "7",
		"1E3":                    "1000",
		"0.1":                    "0.1",
		"0.001":                  "0.001",
		"0.0001234":              "1.234e-4",
		"0.000001":               "0.000001",
		"1e-7":                   "1e-7",
		"12345.678901234":        "1.2345678901234e+4",
		"1234.5678901234":        "1234.5678901234",
		"123456789012.5":         "123456789012.5",
		"1e15":                   "1000000000000000",
		"1e17":                   "100000000000000000",
		"1e18":                   "1000000000000000000",
		"4611686018427387904":    "4611686018427387904",
		"4611686018427388928":    "4611686018427389000",
		"9223372036854775807":    "9223372036854776000",
		"1e19":                   "1e+19",
		"1e21":                   "1e+21",
		"1.2345678901234567e22":  "12345678901234568000000",
		"1e100":                  "1e+100",
		"1.7976931348623157e308": "1.7976931348623157e+308",
		"5e-324":                 "5e-324",
		"305.9087758760339":      "305.90877587603393",
		"1e23":                   "99999999999999990000000",
		"8e23":                   "7.999999999999999e+23",
		"565891486191467.8":      "565891486191467.7",
		"-0.00123456789":         "-0.00123456789",
		"inf":                    "inf",
		"+INF":                   "inf",
		"-Infinity":              "-inf",
		"0e999":                  "0",
	} {
		value, ok := ParseFloat([]byte(text))
		if got := string(AppendFloat(nil, value)); !ok || got != want {
			t.Errorf("%q gives %s, %t; want %s", text, got, ok, want)
		}
	}
	for _, text := range []string{"0x10", "0x1p-2", "", ".", "e1", "1e", " 1", "1 ", "1_0", "--1", "nan", "infin", "1e309", "1e-400", "0x", "1,5", "1\x00"} {
		if _, ok := ParseFloat([]byte(text)); ok {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestFloatsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		value := math.Ldexp(random.NormFloat64(), random.IntN(2100)-1080)
		text := AppendFloat(nil, value)
		if got, ok := ParseFloat(text); !ok || got != value || len(text) > MaxFloatLength {
			t.Fatalf("%v is written %s, which reads as %v", value, text, got)
		}
	}
}
