package lua

import (
	"math"
	"math/rand/v2"

	"github.com/brinkcache/brink/scripts/lua/number"
)

func mathLibrary() Library {
	const radiansPerDegree = math.Pi / 180
	functions := map[string]Function{
		"atan2": binaryMath(math.Atan2), "fmod": binaryMath(number.Remainder), "mod": binaryMath(number.Remainder), "pow": binaryMath(number.Pow),
		"min":        extreme(func(x, best float64) bool { return x < best }),
		"max":        extreme(func(x, best float64) bool { return x > best }),
		"ldexp":      func(s *State) int { return s.Return(Number(math.Ldexp(s.CheckNumber(1), s.checkInt32(2)))) },
		"frexp":      mathFrexp,
		"modf":       mathModf,
		"random":     mathRandom,
		"randomseed": mathRandomSeed,
	}
	for name, f := range map[string]func(float64) float64{
		"abs": math.Abs, "ceil": math.Ceil, "floor": math.Floor, "sqrt": math.Sqrt,
		"exp": math.Exp, "log": math.Log, "log10": log10,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh,
		"deg": func(x float64) float64 { return x / radiansPerDegree },
		"rad": func(x float64) float64 { return x * radiansPerDegree },
	} {
		functions[name] = func(s *State) int {
			x := s.CheckNumber(1)
			return s.Return(Number(number.Result(f(x), x, x)))
		}
	}
	return Library{
		Name: "math", Functions: functions, Values: map[string]Value{"pi": Number(math.Pi), "huge": Number(math.Inf(1))},
		OneResult: []string{"fmod", "max", "min", "pow", "random"},
	}
}

func binaryMath(f func(x, y float64) float64) Function {
	return func(s *State) int {
		x, y := s.CheckNumber(1), s.CheckNumber(2)
		return s.Return(Number(number.Result(f(x, y), x, y)))
	}
}

func extreme(beats func(x, best float64) bool) Function {
	return func(s *State) int {
		best := s.CheckNumber(1)
		for i := 2; i <= s.NumArgs(); i++ {
			if x := s.CheckNumber(i); beats(x, best) {
				best = x
			}
		}
		return s.Return(Number(best))
	}
}

// log10 is exact at powers of ten, as C's is; Go's gives 2.9999999999999996 for 1000.
func log10(x float64) float64 {
	approximate := math.Log10(x)
	if whole := math.Round(approximate); number.Pow(10, whole) == x {
		return whole
	}
	return approximate
}

func mathFrexp(s *State) int {
	fraction, exponent := math.Frexp(s.CheckNumber(1))
	return s.Return(Number(fraction), Int(exponent))
}

func mathModf(s *State) int {
	x := s.CheckNumber(1)
	whole, fraction := math.Modf(x)
	if math.IsInf(x, 0) {
		fraction = math.Copysign(0, x)
	}
	return s.Return(Number(whole), Number(fraction))
}

// rand48 is the generator of POSIX's lrand48, so that a seeded script gets the numbers it gets
// from Redis. A run that sets no seed gets a random one.
type rand48 struct {
	state  uint64
	seeded bool
}

func mathRandomSeed(s *State) int {
	*Local[rand48](s) = rand48{uint64(uint32(s.CheckInt(1)))<<16 | 0x330E, true}
	return 0
}

func mathRandom(s *State) int {
	r := Local[rand48](s)
	if !r.seeded {
		*r = rand48{rand.Uint64(), true}
	}
	r.state = (r.state*0x5DEECE66D + 0xB) & (1<<48 - 1)
	fraction := float64(r.state>>17%math.MaxInt32) / math.MaxInt32

	low, n := 1, s.NumArgs()
	switch n {
	case 0:
		return s.Return(Number(fraction))
	case 1:
	case 2:
		low = s.checkInt32(1)
	default:
		s.Errorf("wrong number of arguments")
	}
	high := s.checkInt32(n)
	if low > high {
		s.ArgError(n, "interval is empty")
	}
	return s.Return(Number(math.Floor(fraction*float64(high-low+1)) + float64(low)))
}
