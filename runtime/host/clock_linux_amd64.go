package host

import (
	"syscall"
	"time"
)

// timeOfDay is the engine's clock, which every command on a key with a deadline
// reads. It costs half of time.Now, which also reads the monotonic clock.
func timeOfDay() time.Time {
	var now syscall.Timeval
	_ = syscall.Gettimeofday(&now) // It fails only on a bad address.
	return time.Unix(now.Unix())
}
