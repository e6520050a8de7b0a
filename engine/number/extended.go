package number

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

// An Extended is an x87 long double, the type in which INCRBYFLOAT and its kin
// count. Its 64-bit mantissa is why 0.1 + 0.2 reads 0.3 there. The zero value is 0.
//
// Subnormal numbers keep all 64 bits. That cannot show, since they print as 0.
type Extended struct {
	mantissa uint64 // zero, or with its top bit set
	exponent int32  // the magnitude is mantissa * 2^exponent
	negative bool
}

const (
	topBit = 1 << 63

	// A finite number is below 2^maxPower, and one below 2^minPower underflows.
	maxPower = 16384
	minPower = -16446

	infiniteExponent = maxPower - 63

	// maxExtendedText is the longest number that Redis reads.
	maxExtendedText = 5*1024 - 1

	// printedDecimals is the precision of Redis's "%.17Lf".
	printedDecimals = 17
	printedScale    = 1e17
)

// LargestExtended returns the largest finite Extended.
func LargestExtended() Extended {
	return Extended{mantissa: math.MaxUint64, exponent: infiniteExponent - 1}
}

// ParseExtended reads what C's strtold does, but refuses spaces, NaN, and values out of range.
func ParseExtended(text []byte) (Extended, bool) {
	if x, ok := parsePlain(text); ok {
		return x, true
	}
	if len(text) > maxExtendedText {
		return Extended{}, false
	}
	switch rough, err := Strtod(text); {
	case errors.Is(err, strconv.ErrSyntax), math.IsNaN(rough):
		return Extended{}, false
	case err == nil && rough == 0:
		return Extended{}, true
	case err == nil && math.IsInf(rough, 0):
		return Extended{topBit, infiniteExponent, rough < 0}, true
	}
	return parseExactly(string(text))
}

// parsePlain reads, in machine words, the form that Append writes.
func parsePlain(text []byte) (Extended, bool) {
	const maxDigits, maxDecimals = 38, 19 // the powers of ten below 2^127 and 2^64
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	if len(digits) == 0 || len(digits) > maxDigits {
		return Extended{}, false
	}
	var high, low uint64
	divisor := uint64(1)
	fraction := false
	for i, c := range digits {
		switch {
		case c == '.' && !fraction && i > 0 && len(digits)-i-1 <= maxDecimals:
			fraction = true
			continue
		case c < '0' || c > '9':
			return Extended{}, false
		case fraction:
			divisor *= 10
		}
		over, product := bits.Mul64(low, 10)
		sum, carry := bits.Add64(product, uint64(c-'0'), 0)
		high, low = high*10+over+carry, sum
	}
	return quotient(negative, wide{high, low}, divisor), true
}

// quotient divides a dividend below 2^127.
func quotient(negative bool, dividend wide, divisor uint64) Extended {
	if dividend == (wide{}) {
		return Extended{}
	}
	down := bits.LeadingZeros64(divisor)
	divisor <<= down
	up := dividend.leadingZeros()
	if dividend.left(up).high >= divisor {
		up--
	}
	dividend = dividend.left(up)
	whole, rest := bits.Div64(dividend.high, dividend.low, divisor)
	fraction, rest := bits.Div64(rest, 0, divisor)
	return rounded(negative, wide{whole, fraction | min(rest, 1)}, down-up)
}

// parseExactly takes a well-formed number that is neither zero nor an infinity.
func parseExactly(text string) (Extended, bool) {
	// An estimate comes first, because the exact value of 1e999999 is costly.
	estimate, _, err := big.ParseFloat(text, 0, 64, big.ToNearestEven)
	if err != nil || estimate.IsInf() || estimate.Sign() == 0 {
		return Extended{}, false
	}
	if power := estimate.MantExp(nil); power > maxPower+1 || power <= minPower {
		return Extended{}, false
	}
	exact, ok := new(big.Rat).SetString(text)
	if !ok {
		return Extended{}, false
	}
	x := nearestTo(exact)
	return x, x.Finite()
}

func nearestTo(exact *big.Rat) Extended {
	value := new(big.Float).SetPrec(64).SetRat(exact)
	power := value.MantExp(value)
	mantissa, _ := value.SetMantExp(value.Abs(value), 64).Uint64()
	return Extended{mantissa, int32(power - 64), exact.Sign() < 0}
}

// rounded returns the Extended nearest to magnitude * 2^(exponent-64).
func rounded(negative bool, magnitude wide, exponent int) Extended {
	if magnitude == (wide{}) {
		return Extended{}
	}
	shift := magnitude.leadingZeros()
	mantissa := magnitude.left(shift).nearest()
	if mantissa == 0 {
		mantissa, shift = topBit, shift-1
	}
	if exponent -= shift; exponent >= infiniteExponent {
		return Extended{topBit, infiniteExponent, negative}
	}
	return Extended{mantissa, int32(exponent), negative}
}

// Finite reports whether x is not an infinity.
func (x Extended) Finite() bool { return x.exponent < infiniteExponent }

// Neg returns -x.
func (x Extended) Neg() Extended {
	return Extended{x.mantissa, x.exponent, !x.negative && x.mantissa != 0}
}

// Compare returns -1, 0 or +1 as x is less than, equal to or greater than y.
func (x Extended) Compare(y Extended) int {
	switch {
	case x.negative && y.negative:
		return y.compareMagnitude(x)
	case x.negative:
		return -1
	case y.negative:
		return +1
	}
	return x.compareMagnitude(y)
}

func (x Extended) compareMagnitude(y Extended) int {
	if x.exponent == y.exponent || x.mantissa == 0 || y.mantissa == 0 {
		return cmp.Compare(x.mantissa, y.mantissa)
	}
	return cmp.Compare(x.exponent, y.exponent)
}

// Add returns x + y. Unless both are finite, neither is the sum.
func (x Extended) Add(y Extended) Extended {
	if x.compareMagnitude(y) < 0 {
		x, y = y, x
	}
	if y.mantissa == 0 || !x.Finite() {
		return x
	}
	// Halving both leaves room for a carry.
	larger, smaller := wide{high: x.mantissa}.right(1), wide{high: y.mantissa}.right(1+int(x.exponent-y.exponent))
	if x.negative != y.negative {
		smaller = wide{^smaller.high, ^smaller.low}.plus(wide{low: 1})
	}
	return rounded(x.negative, larger.plus(smaller), int(x.exponent)+1)
}

// MaxExtendedLength is enough room for Append, for magnitudes below 2^64.
const MaxExtendedLength = 40

// Append appends a finite x as Redis stores it: rounded to 17 decimals, without
// trailing zeros or an exponent.
func (x Extended) Append(dst []byte) []byte {
	if x.exponent > 0 {
		whole := new(big.Int).SetUint64(x.mantissa)
		if x.negative {
			whole.Neg(whole)
		}
		return whole.Lsh(whole, uint(x.exponent)).Append(dst, 10)
	}
	point := int(-x.exponent)
	whole := x.mantissa >> point
	var decimals wide
	decimals.high, decimals.low = bits.Mul64(x.mantissa-whole<<point, printedScale)
	if point < 64 {
		decimals = decimals.left(64 - point)
	} else {
		decimals = decimals.right(point - 64)
	}
	fraction := decimals.nearest()
	if fraction == printedScale {
		whole, fraction = whole+1, 0
	}
	if x.negative && whole|fraction != 0 {
		dst = append(dst, '-')
	}
	if dst = strconv.AppendUint(dst, whole, 10); fraction == 0 {
		return dst
	}
	dst = strconv.AppendUint(dst, printedScale+fraction, 10) // The leading 1 keeps the zeros after it.
	dst[len(dst)-printedDecimals-1] = '.'
	return bytes.TrimRight(dst, "0")
}
