package number

import (
	"math"
	"math/big"
	"math/bits"
)

// Redis picks a double's digits with Grisu2 (Florian Loitsch, "Printing
// floating-point numbers quickly and accurately with integers"). They always
// read back exactly, but for one double in some hundreds they are not the
// shortest or the nearest, which is what strconv gives.

// The powers of ten that Redis scales by.
const (
	firstPower = -348
	powerStep  = 8
)

var powersOfTen = func() (powers [87]Extended) {
	for i := range powers {
		n := int64(firstPower + i*powerStep)
		power := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(max(n, -n)), nil))
		if n < 0 {
			power.Inv(power)
		}
		powers[i] = nearestTo(power)
	}
	return powers
}()

// scaleFor returns a power of ten that leaves a mantissa with this exponent
// from 32 to 60 bits after its binary point.
func scaleFor(exponent int) (scale uint64, power, point int) {
	for i := (int(float64(-exponent-len(powersOfTen))*(math.Ln2/math.Ln10)) - firstPower) / powerStep; ; {
		switch point = -exponent - int(powersOfTen[i].exponent) - 64; {
		case point > 60:
			i++
		case point < 32:
			i--
		default:
			return powersOfTen[i].mantissa, firstPower + i*powerStep, point
		}
	}
}

func scaled(mantissa, scale uint64) uint64 {
	high, low := bits.Mul64(mantissa, scale)
	return high + low>>63
}

// decimalOf returns digits and a power, such that digits * 10^power reads back as a positive, finite value.
func decimalOf(value float64) (digits uint64, power int) {
	const fractionBits, lowestExponent = 52, -1074
	mantissa, exponent := math.Float64bits(value), lowestExponent
	if biased := int(mantissa >> fractionBits); biased > 0 {
		mantissa, exponent = mantissa%(1<<fractionBits)|1<<fractionBits, exponent+biased-1
	}
	// Any number less than halfway to a neighbouring double will do.
	shift := bits.LeadingZeros64(mantissa)
	above := uint64(1) << (shift - 1)
	below := above
	if mantissa == 1<<fractionBits {
		below /= 2
	}
	mantissa <<= shift
	scale, power, point := scaleFor(exponent - shift)
	top := scaled(mantissa+above, scale) - 1
	slack, excess := top-scaled(mantissa-below, scale)-1, top-scaled(mantissa, scale)

	// Cut top off after as few digits as lose no more than the slack. unit is the last digit's worth.
	unit := uint64(1) << point
	digits, rest, power := top>>point, top&(unit-1), -power
	if rest <= slack {
		for digits >= 10 && digits%10*unit+rest <= slack {
			digits, rest, unit, power = digits/10, digits%10*unit+rest, unit*10, power+1
		}
	} else {
		for rest >= slack {
			rest, slack, excess, power = rest*10, slack*10, excess*10, power-1
			digits, rest = digits*10+rest>>point, rest&(unit-1)
		}
	}
	// Then step down towards the value.
	for rest < excess && slack-rest >= unit && (rest+unit < excess || excess-rest > rest+unit-excess) {
		digits, rest = digits-1, rest+unit
	}
	return digits, power
}
