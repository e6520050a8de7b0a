package peer

import (
	"time"

	"golang.org/x/sys/unix"
)

// CPUTime reads the clock that clock_getcpuclockid(3) names: user and system time of all threads.
func CPUTime(pid int) (time.Duration, error) {
	const scheduledTime = 2
	var now unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|scheduledTime), &now)
	return time.Duration(now.Nano()), err
}
