package arg

import (
	"math"

	"github.com/brinkcache/brink/engine"
)

// An Expiry is a way to write a deadline. The zero value is none.
type Expiry struct {
	// Unit is in milliseconds.
	Unit     int64
	Relative bool
}

// The ways to write a deadline, named after SET's options.
var (
	EX   = Expiry{Unit: 1000, Relative: true}
	PX   = Expiry{Unit: 1, Relative: true}
	EXAT = Expiry{Unit: 1000}
	PXAT = Expiry{Unit: 1}
)

// ExpiryOption reports which way to write a deadline an argument names, if any.
func ExpiryOption(arg []byte) (Expiry, bool) {
	switch {
	case Is(arg, "ex"):
		return EX, true
	case Is(arg, "px"):
		return PX, true
	case Is(arg, "exat"):
		return EXAT, true
	case Is(arg, "pxat"):
		return PXAT, true
	}
	return Expiry{}, false
}

// Deadline reads a time of at least lowest as a deadline. Check it with
// Tx.Passed before you set it.
func (e Expiry) Deadline(tx *engine.Tx, arg []byte, lowest int64) (int64, error) {
	n, err := Int(arg)
	if err != nil {
		return 0, err
	}
	var base int64
	if e.Relative {
		base = tx.NowMilli()
	}
	if n < lowest || e.Unit > 1 && (n > math.MaxInt64/1000 || n < math.MinInt64/1000) || n*e.Unit > math.MaxInt64-base {
		return 0, engine.Errorf("ERR invalid expire time in '%s' command", tx.Command().Name)
	}
	return n*e.Unit + base, nil
}
