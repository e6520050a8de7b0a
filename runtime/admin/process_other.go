//go:build !unix

package admin

import "time"

// CPUTime is zero here.
func CPUTime() (system, user time.Duration) { return 0, 0 }

// INFO leaves out the figures that only a Unix system gives.

func reportCPU(*Report)   {}
func residentMemory() int { return 0 }
