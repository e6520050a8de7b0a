package number

import "math"

// Signed converts f as C does on amd64: towards zero, and to the smallest integer if it does not fit.
func Signed(f float64) int64 {
	if math.Abs(f) < 1<<63 {
		return int64(f)
	}
	return math.MinInt64
}

// Unsigned converts f as C does on amd64, where a negative number wraps around.
func Unsigned(f float64) uint64 {
	if f >= 1<<63 {
		return uint64(Signed(f-1<<63)) ^ 1<<63
	}
	return uint64(Signed(f))
}
