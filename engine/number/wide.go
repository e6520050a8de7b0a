package number

import "math/bits"

// A wide is an unsigned 128-bit integer.
type wide struct{ high, low uint64 }

func (w wide) leadingZeros() int {
	if w.high == 0 {
		return 64 + bits.LeadingZeros64(w.low)
	}
	return bits.LeadingZeros64(w.high)
}

func (w wide) plus(other wide) wide {
	low, carry := bits.Add64(w.low, other.low, 0)
	return wide{w.high + other.high + carry, low}
}

func (w wide) left(n int) wide {
	if n >= 64 {
		return wide{high: w.low << (n - 64)}
	}
	return wide{w.high<<n | w.low>>(64-n), w.low << n}
}

// right sets the lowest bit if any set bit falls off, so that rounding can tell a tie from a near tie.
func (w wide) right(n int) (shifted wide) {
	if n >= 64 {
		shifted = wide{low: w.high >> (n - 64)}
	} else {
		shifted = wide{w.high >> n, w.low>>n | w.high<<(64-n)}
	}
	if shifted.left(n) != w {
		shifted.low |= 1
	}
	return shifted
}

// nearest rounds w / 2^64 to an integer, ties to even. It wraps to zero on overflow.
func (w wide) nearest() uint64 {
	if w.low > topBit || w.low == topBit && w.high&1 != 0 {
		return w.high + 1
	}
	return w.high
}
