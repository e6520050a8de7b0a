//go:build unix

package admin

import (
	"fmt"
	"os"
	"syscall"
	"time"
)

// CPUTime returns what the process has used so far.
func CPUTime() (system, user time.Duration) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a bad argument.
	return time.Duration(usage.Stime.Nano()), time.Duration(usage.Utime.Nano())
}

func reportCPU(r *Report) {
	system, user := CPUTime()
	r.Add("used_cpu_sys", fmt.Sprintf("%.6f", system.Seconds()))
	r.Add("used_cpu_user", fmt.Sprintf("%.6f", user.Seconds()))
}

// residentMemory returns zero on a system without /proc.
func residentMemory() int {
	var mappedPages, residentPages int
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &mappedPages, &residentPages)
	return residentPages * os.Getpagesize()
}
