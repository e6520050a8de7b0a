// Package arg reads command arguments, and fails with Redis's errors.
package arg

import (
	"math"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
)

// Is reports whether an argument is the given lower-case word, in any case.
func Is(arg []byte, word string) bool { return engine.Matches(arg, word) }

// Int reads an integer.
func Int(arg []byte) (int64, error) { return IntOr(arg, engine.ErrNotInteger) }

// IntOr reads an integer, or fails with refusal.
func IntOr(arg []byte, refusal error) (int64, error) {
	return IntInOr(arg, math.MinInt64, math.MaxInt64, refusal)
}

// IntIn reads an integer from low to high.
func IntIn(arg []byte, low, high int64) (int64, error) {
	n, err := Int(arg)
	if err == nil && (n < low || n > high) {
		return 0, engine.Errorf("ERR value is out of range, value must between %d and %d", low, high)
	}
	return n, err
}

// IntInOr reads an integer from low to high, or fails with refusal.
func IntInOr(arg []byte, low, high int64, refusal error) (int64, error) {
	n, ok := number.ParseInt(arg)
	if !ok || n < low || n > high {
		return 0, refusal
	}
	return n, nil
}

const errNotPositive engine.Error = "ERR value is out of range, must be positive"

// Count reads an integer that is not negative.
func Count(arg []byte) (int64, error) { return IntInOr(arg, 0, math.MaxInt64, errNotPositive) }

// Float reads a number, which may be infinite.
func Float(arg []byte) (float64, error) { return FloatOr(arg, engine.ErrNotFloat) }

// FloatOr reads a number, or fails with refusal.
func FloatOr(arg []byte, refusal error) (float64, error) {
	value, ok := number.ParseFloat(arg)
	if !ok {
		return 0, refusal
	}
	return value, nil
}

// Span turns the inclusive indexes of LRANGE and its kin, which count from the
// end if negative, into bounds of a slice of this length.
func Span(start, stop int64, length int) (first, end int) {
	n := int64(length)
	if start < 0 {
		start = max(start+n, 0)
	}
	if stop < 0 {
		stop += n
	}
	if stop = min(stop, n-1); start > stop {
		return 0, 0
	}
	return int(start), int(stop) + 1
}

// Errors for the timeouts of blocking commands.
const (
	errTimeoutNotFloat   engine.Error = "ERR timeout is not a float or out of range"
	errTimeoutNotInteger engine.Error = "ERR timeout is not an integer or out of range"
	errTimeoutNegative   engine.Error = "ERR timeout is negative"
	errTimeoutTooLong    engine.Error = "ERR timeout is out of range"
)

// TimeoutSeconds reads a blocking command's timeout, which may have a fraction.
func TimeoutSeconds(tx *engine.Tx, arg []byte) (time.Duration, error) {
	seconds, err := number.Strtod(arg) // Unlike a score, it may be hexadecimal or overflow.
	if math.IsNaN(seconds) || err != nil && !math.IsInf(seconds, 0) {
		return 0, errTimeoutNotFloat
	}
	millis := math.Ceil(seconds * 1000)
	if millis >= math.MaxInt64 {
		return 0, errTimeoutTooLong
	}
	return timeout(tx, int64(max(millis, -1)))
}

// TimeoutMillis reads a blocking command's timeout in whole milliseconds.
func TimeoutMillis(tx *engine.Tx, arg []byte) (time.Duration, error) {
	millis, err := IntOr(arg, errTimeoutNotInteger)
	if err != nil {
		return 0, err
	}
	return timeout(tx, millis)
}

func timeout(tx *engine.Tx, millis int64) (time.Duration, error) {
	const longest = math.MaxInt64 / int64(time.Millisecond)
	switch {
	case millis < 0:
		return 0, errTimeoutNegative
	case millis > longest && millis > math.MaxInt64-tx.NowMilli():
		return 0, errTimeoutTooLong
	}
	return time.Duration(min(millis, longest)) * time.Millisecond, nil
}

// CountedKeys returns a FindKeys for a command whose argument at index counts
// the keys that follow it.
func CountedKeys(index int) func(positions []int, args [][]byte) []int {
	return func(positions []int, args [][]byte) []int {
		if count, ok := number.ParseInt(args[index]); ok && count < int64(len(args)-index) {
			for i := range int(count) {
				positions = append(positions, index+1+i)
			}
		}
		return positions
	}
}
