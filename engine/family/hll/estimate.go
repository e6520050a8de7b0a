package hll

import (
	"math"
	"slices"
)

// A histogram says how many registers have each rank.
type histogram [1 << registerBits]int32

func (r *registers) histogram() histogram {
	// Neighbours are often equal, and would wait for each other's increments in a single table.
	var parts [4]histogram
	for rest := r[:]; len(rest) >= 4; rest = rest[4:] {
		parts[0][rest[0]&registerMask]++
		parts[1][rest[1]&registerMask]++
		parts[2][rest[2]&registerMask]++
		parts[3][rest[3]&registerMask]++
	}
	for rank := range parts[0] {
		parts[0][rank] += parts[1][rank] + parts[2][rank] + parts[3][rank]
	}
	return parts[0]
}

func histogramOf(value []byte) (h histogram) {
	if isDense(value) {
		var all registers
		all.merge(value)
		return all.histogram()
	}
	sparse(value[headerSize:]).each(func(_, length int, rank uint8) { h[rank] += int32(length) })
	return h
}

// estimate is the improved estimator of Otmar Ertl's "New cardinality estimation
// algorithms for HyperLogLog sketches". The conversions to float64 keep a
// compiler from fusing operations, which would change the last digits.
func (h histogram) estimate() (int64, error) {
	if slices.Max(h[maxRank+1:]) > 0 {
		return 0, errCorrupted
	}
	const m, alpha = registerCount, 1 / (2 * math.Ln2)
	z := float64(m * tau(float64(m-h[maxRank])/m))
	for rank := maxRank - 1; rank > 0; rank-- {
		z = (z + float64(h[rank])) / 2
	}
	z += float64(m * sigma(float64(h[0])/m))
	if count := math.Round(alpha * m * m / z); count < math.MaxInt64 {
		return int64(count), nil
	}
	return math.MaxInt64, nil
}

// sigma corrects for empty registers: x + the sum over k >= 1 of x^(2^k) * 2^(k-1).
func sigma(x float64) float64 {
	if x == 1 {
		return math.Inf(1)
	}
	sum := x
	for weight, previous := 1.0, -1.0; sum != previous; weight *= 2 {
		x *= x
		previous, sum = sum, sum+float64(x*weight)
	}
	return sum
}

// tau corrects for full registers: a third of 1 - x - the sum over k >= 1 of (1 - x^(2^-k))^2 * 2^-k.
func tau(x float64) float64 {
	if x == 0 || x == 1 {
		return 0
	}
	sum := 1 - x
	for weight, previous := 0.5, -1.0; sum != previous; weight /= 2 {
		x = math.Sqrt(x)
		previous, sum = sum, sum-float64((1-x)*(1-x)*weight)
	}
	return sum / 3
}
